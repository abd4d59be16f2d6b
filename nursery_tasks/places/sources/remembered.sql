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
