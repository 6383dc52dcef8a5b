CREATE EXTERNAL TABLE `t` (
  `id` bigint,
  `code` varchar(8),
  `tags` array<string>,
  `at` timestamp
)
PARTITIONED BY (
  `day` int
)
ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
WITH SERDEPROPERTIES (
  'collection.delim' = '\u0002',
  'field.delim' = '\u0001',
  'mapkey.delim' = '\u0003',
  'serialization.null.format' = '\\N'
)
STORED AS TEXTFILE
LOCATION 'file:///tmp/t/gzip';
MSCK REPAIR TABLE `t`;
