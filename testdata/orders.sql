CREATE EXTERNAL TABLE orders (
  id      bigint,
  placed  timestamp,
  tags    array<string>,
  attrs   map<string,string>,
  ship_to struct<city:string,country:char(2)>,
  items   array<struct<sku:string,qty:int,price:decimal(9,2)>>)
STORED AS TEXTFILE;
