-- What calls cost. Work from before has no cost recorded, which is not the same as none.

-- Amounts as text, by currency: {"USD": "0.006"}
ALTER TABLE leadline.orders ADD cost jsonb NOT NULL DEFAULT '{}';

-- A row for each attempt at a bulk query, and with no query for a probe. Rows are only ever added.
CREATE TABLE leadline.call_costs (
    at timestamptz NOT NULL DEFAULT now(),
    query_id bigint,
    client_tag text,
    currency text NOT NULL,
    amount numeric NOT NULL
);
CREATE INDEX ON leadline.call_costs (at);

-- An order's cost counts when it ends, as its calls do.
CREATE VIEW leadline.costs AS
SELECT at, client_tag, NULL::bigint AS account_id, NULL::bigint AS order_id, query_id, currency, amount
FROM leadline.call_costs
UNION ALL
SELECT finished_at, client_tag, account_id, id, NULL, key, value::numeric
FROM leadline.orders, jsonb_each_text(cost);
