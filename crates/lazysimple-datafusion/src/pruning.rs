//! Applies filters on partition keys to the list of files.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::Fields;
use datafusion::catalog::Session;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::unnormalize_cols;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr};
use lazysimple_table::{PartitionFilter, Table};

use crate::bridge::external;

/// Whether the keys alone decide the filter.
pub(crate) fn is_on_keys(filter: &Expr, keys: &Fields) -> bool {
    let needs_more = |part: &Expr| {
        Ok(match part {
            Expr::Column(column) => keys.find(&column.name).is_none(),
            Expr::Exists(_)
            | Expr::InSubquery(_)
            | Expr::ScalarSubquery(_)
            | Expr::SetComparison(_) => true,
            Expr::OuterReferenceColumn(..) | Expr::Placeholder(_) => true,
            other => other.is_volatile_node(),
        })
    };
    !keys.is_empty() && filter.exists(needs_more).is_ok_and(|found| !found)
}

/// A condition that spares the listing of directories, and keeps all that the filter does.
pub(crate) fn for_listing(filter: &Expr, keys: &Fields) -> Option<PartitionFilter> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = filter else { return None };
    let (key, value) = (keys.find(&left.try_as_col()?.name)?.1, right.as_literal()?);
    // SQL has its own rules for -0.0 and NaN.
    if value.data_type() != *key.data_type() || key.data_type().is_floating() {
        return None;
    }
    PartitionFilter::new(key.name(), &op.to_string(), value.to_array().ok()?)
}

/// The table with only the partitions that meet every filter.
pub(crate) fn prune(table: Table, filters: &[Expr], session: &dyn Session) -> Result<Table> {
    let Some(filter) = conjunction(unnormalize_cols(filters.to_vec())) else { return Ok(table) };
    let partitions = table.partitions().map_err(external)?;
    let filter = session.create_physical_expr(filter, &DFSchema::try_from(partitions.schema())?)?;
    let wanted = filter.evaluate(&partitions)?.into_array(partitions.num_rows())?;
    Ok(table.with_partitions(wanted.as_boolean()))
}
