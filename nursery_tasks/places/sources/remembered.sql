-- name: read_behaviour
SELECT view_width, view_height, page_size, cap, short_page_is_last FROM leadline.source_behaviour WHERE source = $1;

-- name: write_behaviour
INSERT INTO leadline.source_behaviour AS old (source, view_width, view_height, page_size, cap, short_page_is_last)
VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (source) DO UPDATE SET
    view_width = coalesce($2, old.view_width),
    view_height = coalesce($3, old.view_height),
    page_size = coalesce($4, old.page_size),
    cap = coalesce($5, old.cap),
    short_page_is_last = coalesce($6, old.short_page_is_last),
    learnt_at = now();

-- name: read_density
SELECT x, y, businesses FROM leadline.trade_density
WHERE source = $1 AND trade = lower($2) AND x BETWEEN $3 AND $5 AND y BETWEEN $4 AND $6
ORDER BY x, y LIMIT $7;

-- name: write_density
INSERT INTO leadline.trade_density (source, trade, x, y, businesses)
SELECT $1, lower($2), * FROM unnest($3::integer[], $4::integer[], $5::integer[])
ON CONFLICT (source, trade, x, y) DO UPDATE SET businesses = excluded.businesses;
