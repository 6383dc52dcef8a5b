//! A table as the source of a `LazyFrame`.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::BooleanArray;
use lazysimple::Losses;
use lazysimple_table::{Table, TableBuilder};
use polars::prelude::*;

use crate::ffi::{self, failure};

/// A table whose files have been listed, for Polars to read. Clones share it.
#[derive(Clone)]
pub struct LazySimpleScan {
    table: Table,
    losses: Arc<Mutex<Losses>>,
}

impl LazySimpleScan {
    /// Lists the table's files.
    pub fn new(table: TableBuilder) -> PolarsResult<Self> {
        let table = table.with_polars_types().open().map_err(failure)?;
        Ok(Self { table, losses: Arc::default() })
    }

    /// The whole table.
    pub fn read(&self) -> PolarsResult<DataFrame> {
        self.collect(&self.table, None, None, Ok)
    }

    /// A frame that reads only the columns, the rows and the partitions that its query needs.
    /// Polars runs such a source on its default engine, and not on the streaming one.
    pub fn lazy(&self) -> PolarsResult<LazyFrame> {
        let schema = Some(self.collect(&self.table, None, Some(0), Ok)?.schema().clone());
        let arguments = ScanArgsAnonymous { schema, name: "LAZYSIMPLE", ..Default::default() };
        LazyFrame::anonymous_scan(Arc::new(self.clone()), arguments)
    }

    /// What the reads since the last call were allowed to lose.
    pub fn take_losses(&self) -> Losses {
        std::mem::take(&mut self.losses.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Joins what `narrow` leaves of each batch, so that memory holds only the result.
    fn collect(
        &self,
        table: &Table,
        columns: Option<&[usize]>,
        limit: Option<usize>,
        narrow: impl Fn(DataFrame) -> PolarsResult<DataFrame>,
    ) -> PolarsResult<DataFrame> {
        let mut batches = table.read(columns, limit).map_err(failure)?;
        let mut whole: Option<DataFrame> = None;
        for frame in ffi::frames(&mut batches)? {
            match (narrow(frame?)?, &mut whole) {
                (frame, Some(whole)) if whole.height() > 0 => _ = whole.vstack_mut_owned(frame)?,
                (frame, _) => whole = Some(frame),
            }
        }
        if limit != Some(0) {
            self.losses.lock().unwrap_or_else(PoisonError::into_inner).merge(batches.take_losses());
        }
        Ok(whole.unwrap_or_default())
    }

    /// The table without the partitions that the predicate's terms on keys rule out.
    fn pruned(&self, predicate: &Expr) -> PolarsResult<Table> {
        let keys = self.table.partition_keys();
        let is_on_keys = |term: &&Expr| {
            columns_of(term).all(|name| keys.find(name).is_some()) && columns_of(term).count() > 0
        };
        let Some(filter) =
            terms(predicate).into_iter().filter(is_on_keys).cloned().reduce(Expr::and)
        else {
            return Ok(self.table.clone());
        };
        let partitions = ffi::frame(&self.table.partitions().map_err(failure)?)?;
        let wanted = partitions.lazy().select([filter]).collect()?;
        Ok(self
            .table
            .with_partitions(&wanted.columns()[0].bool()?.iter().collect::<BooleanArray>()))
    }
}

fn columns_of(expression: &Expr) -> impl Iterator<Item = &PlSmallStr> {
    expression.into_iter().filter_map(|part| match part {
        Expr::Column(name) => Some(name),
        _ => None,
    })
}

/// The parts of a predicate that must all hold.
fn terms(predicate: &Expr) -> Vec<&Expr> {
    match predicate {
        Expr::BinaryExpr { left, op: Operator::And | Operator::LogicalAnd, right } => {
            [terms(left), terms(right)].concat()
        }
        term => vec![term],
    }
}

impl AnonymousScan for LazySimpleScan {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn allows_predicate_pushdown(&self) -> bool {
        true
    }

    fn allows_projection_pushdown(&self) -> bool {
        true
    }

    fn scan(&self, arguments: AnonymousScanArgs) -> PolarsResult<DataFrame> {
        let AnonymousScanArgs { n_rows, with_columns, schema, predicate, .. } = arguments;
        let names = with_columns
            .map_or_else(|| schema.iter_names().cloned().collect(), |names| names.to_vec());
        let mut columns = self.table.positions(&names).map_err(failure)?;
        // A sort with a limit adds a term that only lets a scan skip rows, and cannot be evaluated.
        let binding =
            predicate.iter().flat_map(terms).filter(|term| !matches!(term, Expr::Display { .. }));
        let Some(predicate) = binding.cloned().reduce(Expr::and) else {
            return self.collect(&self.table, Some(&columns), n_rows, Ok);
        };
        for column in self.table.positions(columns_of(&predicate)).map_err(failure)? {
            if !columns.contains(&column) {
                columns.push(column);
            }
        }
        // The limit counts rows before the predicate, those of any partition included.
        let table = if n_rows.is_none() { self.pruned(&predicate)? } else { self.table.clone() };
        self.collect(&table, Some(&columns), n_rows, |frame| {
            frame.lazy().filter(predicate.clone()).collect()?.select(&names)
        })
    }
}
