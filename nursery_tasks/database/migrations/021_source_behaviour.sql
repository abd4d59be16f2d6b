-- What the answers have shown of each source. NULL is "not known".
CREATE TABLE leadline.source_behaviour (
    source text PRIMARY KEY,
    view_width double precision,
    view_height double precision,
    page_size integer,
    cap integer,
    short_page_is_last boolean,
    learnt_at timestamptz NOT NULL DEFAULT now()
);

-- How many businesses of a trade earlier orders found in each small square of the map.
CREATE TABLE leadline.trade_density (
    source text NOT NULL,
    trade text NOT NULL,
    x integer NOT NULL,
    y integer NOT NULL,
    businesses integer NOT NULL,
    PRIMARY KEY (source, trade, x, y)
);

ALTER TABLE leadline.order_pages ADD COLUMN last boolean NOT NULL DEFAULT false;
