CREATE TABLE t (id bigint, code varchar(8), tags array<string>, at timestamp) PARTITIONED BY (day int);
