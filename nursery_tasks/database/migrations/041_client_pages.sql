-- For a client's pages, and for counting today's orders without reading all of an account's.
CREATE INDEX ON leadline.access_codes (client_tag, id);
CREATE INDEX ON leadline.schedules (client_tag, id);
CREATE INDEX ON leadline.orders (account_id, created_at);
