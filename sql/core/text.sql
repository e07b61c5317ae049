-- A glob as a regular expression over hexadecimal digits, two to a byte.
CREATE MACRO _glob_as_hex_regex(pattern) AS array_to_string(
    list_transform(
        regexp_extract_all(hex(encode(pattern)), '..'),
        lambda byte: CASE byte WHEN hex('*') THEN '(..)*' WHEN hex('?') THEN '..' ELSE byte END),
    '');

-- Whether all of text matches a glob in which * is any run of bytes, ? is one byte, and nothing
-- else is special.
CREATE MACRO matches_glob(text, pattern) AS
    regexp_full_match(hex(encode(text)), _glob_as_hex_regex(pattern));

-- During an ingest, the value of an option that a format declares, for _summary_warnings.
CREATE MACRO _ingest_option(name) AS getvariable('ingest_options')::JSON ->> name;
