CREATE EXTERNAL TABLE `t` (
  `id` bigint,
  `code` varchar(8),
  `tags` array<string>,
  `at` timestamp
)
PARTITIONED BY (
  `day` int
)
STORED AS PARQUET
LOCATION 'file:///tmp/t/finished';
MSCK REPAIR TABLE `t`;
