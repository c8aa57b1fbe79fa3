//! Uses a table's key or a secondary index, if a scan's filters fix all its columns, to leave most blocks unread.

use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, Literal};
use tricklehouse_store::{ColumnId, RowId, TableView};
use tricklehouse_types::{ColumnReader, Result, Value};

use super::source::Block;
use crate::error::Translate;
use crate::term::Expression;

/// Keeps those of `blocks`, which are of the live rows of `view`, in which a row may pass `tests`. Returns the
/// name of the index, if one served.
pub fn retain_indexed(view: &TableView, tests: &[Expression], blocks: &mut Vec<Block>) -> Result<Option<String>> {
    let def = view.def();
    let fixed = tests.iter().map(equality).filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
    let value_of =
        |id: &ColumnId| fixed.iter().find(|(at, _)| *at == def.position(*id)).map(|(_, value)| value.borrowed());
    let values_of = |ids: &[ColumnId]| ids.iter().map(value_of).collect::<Option<Vec<_>>>().filter(|_| !ids.is_empty());
    let (name, mut rows): (_, Vec<RowId>) = if let Some(key) = values_of(&def.key) {
        (def.key_constraint(), view.find(&key)?.into_iter().collect())
    } else if let Some((index, values)) = def.indexes.iter().find_map(|it| Some((it, values_of(&it.columns)?))) {
        (index.name.clone(), view.candidates(index, &values)?)
    } else {
        return Ok(None);
    };
    rows.sort_unstable();
    blocks.retain(|block| {
        let span = block.selected.part.block_span(block.index);
        rows.get(rows.partition_point(|row| *row < span.start)).is_some_and(|row| span.contains(row))
    });
    Ok(Some(name))
}

/// The position of a column, and the constant of its own type that `test` compares it with.
fn equality(test: &Expression) -> Result<Option<(usize, Value<'static>)>> {
    let Some(test) = test.downcast_ref::<BinaryExpr>().filter(|test| *test.op() == Operator::Eq) else {
        return Ok(None);
    };
    let Some((column, constant)) = test.left().downcast_ref::<Column>().zip(test.right().downcast_ref::<Literal>())
    else {
        return Ok(None);
    };
    Ok(Some((column.index(), ColumnReader::new(&constant.value().to_array().translate()?)?.get(0).into_owned())))
}
