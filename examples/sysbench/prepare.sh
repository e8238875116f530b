bash sysbench.sh prepare
