-- For the history's filters, which would otherwise read every order to find that few match.
CREATE INDEX ON leadline.orders (state, id);
CREATE INDEX ON leadline.orders (origin, id);
CREATE INDEX ON leadline.orders (created_at);

-- Working these out for each order took most of a search's time.
ALTER TABLE leadline.orders ADD COLUMN words text GENERATED ALWAYS AS (leadline.order_words(request)) STORED;
