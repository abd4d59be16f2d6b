-- Counting a running order's leads anew for each page would take longer and longer. NULL: not counted yet.
ALTER TABLE leadline.orders ADD COLUMN leads_so_far integer;
