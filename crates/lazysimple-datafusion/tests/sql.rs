//! SQL over tables that the tests write by hand.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::object_store::memory::InMemory;
use datafusion::prelude::{SessionConfig, SessionContext};
use tempfile::TempDir;

struct Session(SessionContext, TempDir);

impl Session {
    fn new(partitions: usize) -> Self {
        let config = SessionConfig::new()
            .with_target_partitions(partitions)
            .with_repartition_file_min_size(1);
        let context = SessionContext::new_with_config(config);
        lazysimple_datafusion::register(&context).unwrap();
        Self(context, tempfile::tempdir().unwrap())
    }

    fn put(&self, path: &str, text: &str) {
        let path = self.1.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// Every file below `folder`, hidden ones too, with its text.
    fn files(&self, folder: &str) -> Vec<(String, String)> {
        fn walk(path: PathBuf) -> Vec<PathBuf> {
            match path.read_dir() {
                Ok(entries) => entries.flat_map(|entry| walk(entry.unwrap().path())).collect(),
                Err(_) => path.exists().then_some(path).into_iter().collect(),
            }
        }
        let root = self.1.path().join(folder);
        let file = |path: &Path| {
            (
                path.strip_prefix(&root).unwrap().display().to_string(),
                std::fs::read_to_string(path).unwrap(),
            )
        };
        let mut files: Vec<_> = walk(root.clone()).iter().map(|path| file(path)).collect();
        files.sort();
        files
    }

    /// The rows, sorted. `$` stands for the session's folder.
    async fn run(&self, sql: &str) -> Result<Vec<String>> {
        let batches =
            self.0.sql(&sql.replace('$', self.1.path().to_str().unwrap())).await?.collect().await?;
        let (options, mut rows) = (FormatOptions::new().with_null("NULL"), Vec::new());
        for batch in batches {
            let columns =
                batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options));
            let columns = columns.collect::<Result<Vec<_>, _>>()?;
            let row = |row| {
                columns
                    .iter()
                    .map(|column| column.value(row).to_string())
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            rows.extend((0..batch.num_rows()).map(row));
        }
        rows.sort();
        Ok(rows)
    }

    async fn partitioned(partitions: usize) -> Self {
        let session = Self::new(partitions);
        let null = "__HIVE_DEFAULT_PARTITION__";
        let folders =
            [("9", "a%2Fb"), ("9", "eu"), ("10", "eu"), ("10", null), (null, "eu"), (null, null)];
        for (index, (number, region)) in folders.iter().enumerate() {
            let text: String =
                (0..200).map(|row| format!("{}\x01x\x02y\n", index * 1000 + row)).collect();
            session.put(&format!("t/n={number}/region={region}/000000_0"), &text);
        }
        session.put("t/_SUCCESS", "not rows");
        let create = "CREATE EXTERNAL TABLE t (id BIGINT, tags ARRAY<STRING>, n INT, region STRING)
            STORED AS LAZYSIMPLE PARTITIONED BY (n, region) LOCATION '$/t'";
        session.run(create).await.unwrap();
        session
    }
}

#[tokio::test]
async fn pruned_and_unpruned_scans_agree() -> Result<()> {
    // Each with how many of the six files it needs.
    let filters = [
        ("n = 9", 2),
        ("n > 9", 2),
        ("n <> 9", 2),
        ("10 > n", 2),
        ("n IS NULL", 2),
        ("n IS DISTINCT FROM 9", 4),
        ("NOT (n = 9)", 2),
        ("n = 9 AND n = 10", 0),
        ("n IN (9, NULL)", 2),
        ("n + 1 = 11 OR region IS NULL", 3),
        ("n > 9.5", 2),
        ("region = 'a/b'", 1),
        ("region = '__HIVE_DEFAULT_PARTITION__'", 0),
        ("region <> '__HIVE_DEFAULT_PARTITION__'", 4),
        ("region LIKE 'e%' AND id % 2 = 0", 3),
        ("region = 'eu' OR id < 5", 6),
    ];
    for partitions in [1, 2, 7, 64] {
        let session = Session::partitioned(partitions).await;
        session.run("CREATE TABLE whole AS SELECT * FROM t").await?;
        assert_eq!(
            session.run("SELECT count(*), count(n), sum(id) FROM whole").await?,
            ["1200 800 3119400"]
        );
        for (filter, files) in filters {
            let pruned = session.run(&format!("SELECT * FROM t WHERE {filter}")).await?;
            assert_eq!(
                pruned,
                session.run(&format!("SELECT * FROM whole WHERE {filter}")).await?,
                "{filter}"
            );
            let plan =
                session.run(&format!("EXPLAIN SELECT * FROM t WHERE {filter}")).await?.concat();
            assert!(
                plan.contains(&format!("files={files},"))
                    || files == 0 && plan.contains("EmptyExec"),
                "{plan}"
            );
        }
        assert_eq!(session.run("SELECT n FROM t WHERE n = 10 LIMIT 250").await?, ["10"; 250]);
    }
    Ok(())
}

#[tokio::test]
async fn a_query_parses_only_what_it_needs() -> Result<()> {
    let session = Session::new(2);
    session.put("t/000000_0", "1\x01x\n2\x01y\n");
    session
        .run("CREATE EXTERNAL TABLE t (a INT, b INT) STORED AS LAZYSIMPLE LOCATION '$/t'")
        .await?;
    assert_eq!(session.run("SELECT count(*) FROM t").await?, ["2"]);
    assert_eq!(session.run("SELECT sum(a) FROM t").await?, ["3"]);

    session.put("t/000001_0", "3\x014\n5\n");
    assert!(
        session.run("SELECT count(*) FROM t").await.unwrap_err().to_string().contains("ragged")
    );
    Ok(())
}

#[tokio::test]
async fn a_data_error_has_its_place_and_a_loss_is_counted() -> Result<()> {
    for partitions in [1, 5] {
        let session = Session::new(partitions);
        session.put("t/000000_0", &("1\x012\n".repeat(900) + "3\x01four\n"));
        session.run("CREATE EXTERNAL TABLE t STORED AS LAZYSIMPLE LOCATION '$/t' OPTIONS (schema 'a int, b int')").await?;
        let failure = session.run("SELECT * FROM t").await.unwrap_err();
        let DataFusionError::External(ours) = failure.find_root() else { panic!("{failure}") };
        let Some(lazysimple_table::Error::Text(error)) = ours.downcast_ref() else {
            panic!("{failure}")
        };
        assert!(error.file().unwrap().ends_with("t/000000_0"));
        assert_eq!((error.line(), error.column()), (Some(901), Some("b")));

        session.run("CREATE EXTERNAL TABLE h (a INT, b INT) STORED AS LAZYSIMPLE LOCATION '$/t' OPTIONS (mode 'hive')").await?;
        let plan = session.run("EXPLAIN ANALYZE SELECT * FROM h").await?.concat();
        assert!(
            ["output_rows=901", "bytes_read=3.61 K", "losses_invalid=1"]
                .iter()
                .all(|part| plan.contains(part)),
            "{plan}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn insert_and_copy_write_hives_text() -> Result<()> {
    let session = Session::new(2);
    let ddl = "CREATE TABLE t (id int, code char(3)) PARTITIONED BY (region string) ROW FORMAT DELIMITED FIELDS TERMINATED BY '',''";
    session
        .run(&format!(
            "CREATE EXTERNAL TABLE t STORED AS LAZYSIMPLE LOCATION '$/t' OPTIONS (schema '{ddl}')"
        ))
        .await?;
    assert_eq!(session.run("INSERT INTO t VALUES (1, 'a', '../x'), (2, NULL, NULL)").await?, ["2"]);
    let by_folder = |folder| -> Vec<_> {
        let files = session
            .files(folder)
            .into_iter()
            .filter_map(|(path, text)| Some((path.split_once('/')?.0.to_owned(), text)));
        files.map(|(folder, text)| format!("{folder}: {text}")).collect()
    };
    assert_eq!(
        by_folder("t"),
        ["region=..%2Fx: 1,a  \n", "region=__HIVE_DEFAULT_PARTITION__: 2,\\N\n"]
    );
    session.run("INSERT INTO t SELECT id + 2, code, region FROM t").await?;
    assert_eq!(
        session.run("SELECT * FROM t").await?,
        ["1 a ../x", "2 NULL NULL", "3 a ../x", "4 NULL NULL"]
    );

    session
        .run("COPY (SELECT id, code FROM t ORDER BY id DESC) TO '$/one.txt' STORED AS LAZYSIMPLE")
        .await?;
    assert_eq!(session.files("one.txt")[0].1, "4\x01\\N\n3\x01a  \n2\x01\\N\n1\x01a  \n");
    let copy = "COPY (SELECT id, id % 2 AS odd FROM t ORDER BY id) TO '$/out/' STORED AS LAZYSIMPLE PARTITIONED BY (odd)";
    session.run(copy).await?;
    assert!(session.run(copy).await.unwrap_err().to_string().contains("not empty"));
    session.run(&format!("{copy} OPTIONS (overwrite true)")).await?;
    assert_eq!(by_folder("out"), ["odd=0: 2\n4\n", "odd=1: 1\n3\n"]);
    let onto_itself =
        "COPY (SELECT id FROM t) TO '$/t/' STORED AS LAZYSIMPLE OPTIONS (overwrite true)";
    assert!(
        session.run(onto_itself).await.unwrap_err().to_string().contains("overlaps the source")
    );
    Ok(())
}

#[tokio::test]
async fn a_failed_insert_leaves_nothing() -> Result<()> {
    let session = Session::partitioned(1).await;
    let before = session.files("t");
    let many = "FROM generate_series(1, 400000)";
    let failures = [
        (format!("SELECT 1 / (value - 399999), NULL, value % 3, 'eu' {many}"), "Divide by zero"),
        (
            format!("SELECT value, NULL, 1, CASE value WHEN 399999 THEN '' ELSE 'eu' END {many}"),
            "read back as NULL",
        ),
    ];
    for (query, cause) in failures {
        let failure = session.run(&format!("INSERT INTO t {query}")).await.unwrap_err();
        assert!(failure.to_string().contains(cause), "{failure}");
        assert_eq!(session.files("t"), before);
    }
    let copy = format!(
        "COPY (SELECT CASE value WHEN 399999 THEN 'a\nb' ELSE 'a' END {many}) TO '$/t/x.txt' STORED AS LAZYSIMPLE"
    );
    assert!(session.run(&copy).await.unwrap_err().to_string().contains("row 399999"));
    assert_eq!(session.files("t"), before);
    Ok(())
}

#[tokio::test]
async fn the_sessions_object_store_is_used() -> Result<()> {
    let session = Session::new(3);
    session.0.register_object_store(
        ObjectStoreUrl::parse("mem://bucket")?.as_ref(),
        Arc::new(InMemory::new()),
    );
    let create = "CREATE EXTERNAL TABLE t (id BIGINT, odd BIGINT) STORED AS LAZYSIMPLE PARTITIONED BY (odd) LOCATION 'mem://bucket/t'";
    session.run(create).await?;
    session.run("INSERT INTO t SELECT value, value % 2 FROM generate_series(1, 1000)").await?;
    assert_eq!(
        session.run("SELECT odd, sum(id) FROM t GROUP BY odd").await?,
        ["0 250500", "1 250000"]
    );
    Ok(())
}
