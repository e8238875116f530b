SELECT resowner_ns(:keep, :snaps, true) AS lifo_ns, resowner_ns(:keep, :snaps, false) AS fifo_ns;
