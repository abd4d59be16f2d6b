-- Where a client's place names and postcodes are tried first. Not in client_details, which is the agency's.
CREATE TABLE leadline.client_countries (
    client_tag text PRIMARY KEY,
    country text NOT NULL CHECK (country ~ '^[A-Z]{2}$')
);
