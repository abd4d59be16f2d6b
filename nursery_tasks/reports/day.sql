-- name: hours
-- Each hour from $1 until $2, counted as in usage.sql. Hours are counted from $1, so a zone may be half an hour off.
WITH work AS (
    SELECT at, calls, leads FROM leadline.bulk_usage WHERE at >= $1 AND at < $2
    UNION ALL
    SELECT finished_at, calls, 0 FROM leadline.orders WHERE finished_at >= $1 AND finished_at < $2
    UNION ALL
    SELECT delivered_at, 0, leads FROM leadline.orders WHERE delivered_at >= $1 AND delivered_at < $2
), counted AS (
    SELECT date_bin('1 hour', at, $1) AS start, sum(calls) AS calls, sum(leads) AS leads FROM work GROUP BY 1
), paid AS (
    SELECT date_bin('1 hour', at, $1) AS start, currency, sum(amount) AS amount
    FROM leadline.costs WHERE at >= $1 AND at < $2 GROUP BY 1, 2
)
SELECT start, coalesce(calls, 0), coalesce(leads, 0),
       (SELECT coalesce(jsonb_object_agg(currency, amount::text), '{}') FROM paid WHERE paid.start = hours.start)
FROM generate_series($1::timestamptz, $2::timestamptz - interval '1 second', '1 hour') AS hours(start)
LEFT JOIN counted USING (start) ORDER BY start;
