-- Places that are already imported get theirs at the next import.
ALTER TABLE leadline.places ADD COLUMN brand text;
