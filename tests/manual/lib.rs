//! The manual's Rust examples as doctests, and its SQL as a test.
#![cfg_attr(doctest, doc = include_str!("../../README.md"))]
#![cfg_attr(doctest, doc = include_str!("../../docs/rust.md"))]
#![cfg_attr(doctest, doc = include_str!("../../docs/polars.md"))]

#[cfg(test)]
#[tokio::test]
async fn the_sql_runs() -> Result<(), Box<dyn std::error::Error>> {
    let page = include_str!("../../docs/datafusion.md");
    let sql =
        page.split("```sql").nth(1).and_then(|rest| rest.split("```").next()).ok_or("no SQL")?;
    let folder = tempfile::tempdir()?;
    std::fs::create_dir_all(folder.path().join("warehouse/orders"))?;
    std::env::set_current_dir(&folder)?;
    let context = datafusion::prelude::SessionContext::new();
    lazysimple_datafusion::register(&context)?;
    for statement in sql.trim().split_terminator(';') {
        context.sql(statement).await?.collect().await?;
    }
    let written = std::fs::read_dir("out/day=2024-05-01")?.next().ok_or("no file")??;
    assert_eq!(std::fs::read(written.path())?, b"1\n");
    Ok(())
}
