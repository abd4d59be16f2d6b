-- The parts of a territory that are no postcodes: regions, towns and ranges. client_details.zip_codes holds the rest.
-- No foreign key, because an adopted client_details may have no unique tag.
CREATE TABLE leadline.territory_areas (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,  -- rows never change, so readers may cache by it
    client_tag text NOT NULL,
    area jsonb NOT NULL,
    boundary jsonb  -- what bulk work sifts by, having no gazetteer; null for a range
);
CREATE INDEX ON leadline.territory_areas (client_tag, id);

-- The map view of each generated query. Not in client_queries, where a new column can break the agency's functions.
CREATE TABLE leadline.query_views (
    query_id bigint PRIMARY KEY,
    query text NOT NULL,  -- tells it from a later row with the same id
    zoom smallint NOT NULL,
    full_at integer,  -- an answer of this length may have been cut by the provider's cap
    split boolean NOT NULL DEFAULT false  -- it was, and smaller views have been queued
);
