-- All that the agency has set for a client. NULL, or no row, leaves the choice to the settings.
ALTER TABLE leadline.client_countries RENAME TO client_profiles;
ALTER TABLE leadline.client_profiles
    ALTER country DROP NOT NULL,
    ADD name text,
    ADD language text,
    ADD time_zone text,
    ADD columns text[] NOT NULL DEFAULT '{}',
    ADD layout text,
    ADD price_per_lead numeric CHECK (price_per_lead >= 0),
    ADD book text NOT NULL DEFAULT 'shared' CHECK (book IN ('shared', 'per-person')),
    ADD archived_at timestamptz;
