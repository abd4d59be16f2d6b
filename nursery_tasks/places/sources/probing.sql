-- name: count
-- $1 calls that cost $2, for no client.
WITH paid AS (
    INSERT INTO leadline.call_costs (currency, amount) SELECT key, value::numeric FROM jsonb_each_text($2)
)
INSERT INTO leadline.bulk_usage (calls) VALUES ($1);
