-- random() keeps the aggregate from being sent to the other node.
SELECT count(*) FROM item WHERE id + random() > 0;
