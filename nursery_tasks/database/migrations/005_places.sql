-- Places imported from Overture Maps.

CREATE TABLE leadline.place_categories (
    -- Dense, because a search looks categories up by position in an array.
    id integer PRIMARY KEY,
    name text NOT NULL UNIQUE,
    -- From the top of the taxonomy down to the category's current name. Empty while no place has told us.
    path text[] NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

CREATE TABLE leadline.places (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    name text NOT NULL,
    latitude float8 NOT NULL,
    longitude float8 NOT NULL,
    confidence real NOT NULL,
    street text,
    town text,
    region text,
    postcode text,
    country text,
    phone text,
    website text,
    emails text[] NOT NULL,
    types text[] NOT NULL,
    -- What it is found by, the main one first. Empty for a place that no search should return.
    categories integer[] NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now()
);

-- One row for each category of each place. A search reads only these indexes until it has chosen its page.
CREATE TABLE leadline.place_listings (
    place bigint NOT NULL REFERENCES leadline.places ON DELETE CASCADE,
    -- The order of results as one number, which sorts fastest. Its low 40 bits are the place.
    rank bigint NOT NULL,
    latitude float8 NOT NULL,
    longitude float8 NOT NULL,
    category integer NOT NULL,
    -- The place's categories before this one, so that a search can take each place once without DISTINCT.
    first integer,
    second integer,
    third integer,
    postcode text COLLATE "C",
    country text COLLATE "C",
    region_key text COLLATE "C",
    town_key text COLLATE "C"
);
CREATE INDEX ON leadline.place_listings (place);
CREATE INDEX place_listings_by_latitude ON leadline.place_listings (category, latitude)
    INCLUDE (longitude, rank, first, second, third, country, region_key, town_key, postcode);
CREATE INDEX place_listings_by_postcode ON leadline.place_listings (category, postcode)
    INCLUDE (rank, first, second, third, country) WHERE postcode IS NOT NULL;
