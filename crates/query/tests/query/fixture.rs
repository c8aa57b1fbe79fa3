//! An engine over a real store with small blocks, and results as text.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use futures::TryStreamExt;
use futures::executor::block_on;
use parking_lot::Mutex;
use tempfile::TempDir;
use tricklehouse_query::Grammar;
use tricklehouse_query::sqlparser::ast;
use tricklehouse_query::sqlparser::parser::Parser;
use tricklehouse_query::sqlparser::tokenizer::Tokenizer;
use tricklehouse_query::*;
use tricklehouse_store::{CommitId, LocalDisk, OnConflict, Options, Snapshot, Store, TableDef, TableId, TableName};
use tricklehouse_types::{ColumnReader, Result, SqlState, SqlType};

/// 2027-01-02 03:04:05 UTC.
pub const NOW_MICROS: i64 = 1_798_859_045_000_000;
pub const BLOCK_ROWS: usize = 600;

pub struct Fixture {
    pub engine: Engine,
    pub store: Store,
    /// Tables that are not in the store.
    pub others: Mutex<HashMap<String, Arc<dyn TableProvider>>>,
    _folder: TempDir,
}

struct Tables(Arc<Snapshot>, HashMap<String, Arc<dyn TableProvider>>);

impl Tables {
    fn stored(&self, name: &str) -> Result<tricklehouse_store::TableView> {
        let view = self.0.table_id(&TableName::new("public", name)).and_then(|id| self.0.table(id));
        view.ok_or_else(|| SqlState::UNDEFINED_TABLE.error(format!("relation \"{name}\" does not exist")))
    }
}

impl Catalog for Tables {
    fn table(&self, schema: Option<&str>, name: &str) -> Result<Arc<dyn TableProvider>> {
        match (schema, self.1.get(name)) {
            (_, Some(other)) => Ok(Arc::clone(other)),
            (Some("with_ids"), _) => self.stored(name).map(table_with_row_ids),
            _ => self.stored(name).map(table),
        }
    }

    /// The schema `views` has a view for each query, which is its name. The view `itself` reads itself.
    fn view(&self, schema: Option<&str>, name: &str) -> Result<Option<View>> {
        if schema != Some("views") {
            return Ok(None);
        }
        let query = parse(if name == "itself" { "SELECT * FROM views.itself" } else { name })?;
        let catalog = Arc::new(Self(Arc::clone(&self.0), HashMap::new()));
        Ok(Some(View { query, columns: vec!["first".into()], catalog }))
    }

    fn setting(&self, name: &str) -> Option<String> {
        (name == "datestyle").then(|| "ISO, MDY".into())
    }

    fn table_function(
        &self,
        name: &str,
        arguments: &[ScalarValue],
        _: &[tricklehouse_query::NamedArgument],
    ) -> Result<Option<Arc<dyn TableProvider>>> {
        Ok(match (name, arguments) {
            ("recent", [ScalarValue::Utf8View(Some(table))]) => Some(recent(self.stored(table)?)),
            ("changes", [ScalarValue::Utf8View(Some(table)), after]) => {
                let after = CommitId(after.to_string().parse().unwrap_or(0));
                Some(changes(self.stored(table)?, after, self.0.timeline()))
            }
            _ => None,
        })
    }
}

impl Fixture {
    pub fn new() -> Self {
        Self::with_memory(1 << 30)
    }

    pub fn with_memory(bytes: usize) -> Self {
        let folder = TempDir::new().unwrap();
        let mut options = Options { background_work: false, ..Options::new(bytes, None) };
        options.limits.block_rows = BLOCK_ROWS;
        options.limits.open_chunk_rows = 100;
        options.limits.segment_rows = 40 * BLOCK_ROWS;
        let store = Store::open(Arc::new(LocalDisk::create(&folder.path().join("data")).unwrap()), options).unwrap();
        let engine = Engine::new(memory_pool(Arc::clone(store.memory())), &folder.path().join("spill")).unwrap();
        Self { engine, store, others: Mutex::default(), _folder: folder }
    }

    pub fn scope(&self) -> Scope {
        let snapshot = self.store.snapshot();
        let commit = snapshot.commit().0 as u64;
        let catalog = Arc::new(Tables(snapshot, self.others.lock().clone()));
        Scope { catalog, now_micros: NOW_MICROS, commit, user: "admin".into() }
    }

    pub fn plan(&self, sql: &str) -> Result<Plan> {
        self.engine.plan(&self.scope(), parse(sql)?, Parameters::Bound(&[], &[]), &[])
    }

    /// A line for each row, with `|` between its cells.
    pub fn try_rows(&self, sql: &str) -> Result<Vec<String>> {
        lines(self.plan(sql)?)
    }

    pub fn rows(&self, sql: &str) -> Vec<String> {
        self.try_rows(sql).unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    pub fn explain(&self, sql: &str, analyze: bool) -> String {
        block_on(self.plan(sql).unwrap().explain(analyze, false)).unwrap().join("\n")
    }

    /// A table of the rows of `sql`, whose first `key_columns` are its key.
    pub fn create(&self, name: &str, key_columns: usize, sql: &str) -> TableId {
        let mut def = TableDef::new(TableName::new("public", name));
        for (at, (name, sql_type)) in self.plan(sql).unwrap().columns().iter().enumerate() {
            let column = def.add_column(name, *sql_type);
            column.not_null = at < key_columns;
            let id = column.id;
            def.key.extend((at < key_columns).then_some(id));
        }
        let mut transaction = self.store.begin();
        let table = transaction.create_table(def).unwrap();
        self.store.commit(transaction).unwrap();
        self.upsert(table, sql);
        table
    }

    pub fn upsert(&self, table: TableId, sql: &str) {
        let mut transaction = self.store.begin();
        for batch in batches(self.plan(sql).unwrap()).unwrap() {
            transaction.insert(table, batch.columns(), batch.num_rows(), &OnConflict::Replace).unwrap();
        }
        self.store.commit(transaction).unwrap();
    }
}

fn parser(sql: &str) -> Result<Parser<'static>> {
    let tokens = Tokenizer::new(&Grammar, sql).tokenize_with_location().unwrap();
    check_size(&tokens)?;
    Ok(Parser::new(&Grammar).with_tokens_with_locations(spell_out(tokens)))
}

pub fn parse(sql: &str) -> Result<ast::Query> {
    match parser(sql)?.parse_statements().map_err(|error| SqlState::SYNTAX_ERROR.error(error.to_string()))?.remove(0) {
        ast::Statement::Query(query) => Ok(*query),
        other => panic!("{other} is not a query"),
    }
}

pub fn expression(sql: &str) -> ast::Expr {
    parser(sql).unwrap().parse_expr().unwrap()
}

pub fn batches(plan: Plan) -> Result<Vec<RecordBatch>> {
    block_on(plan.run().try_collect())
}

pub fn lines(plan: Plan) -> Result<Vec<String>> {
    let columns = plan.columns().to_vec();
    Ok(batches(plan)?.iter().flat_map(|batch| text(&columns, batch.columns(), batch.num_rows())).collect())
}

pub fn text(columns: &[(String, SqlType)], arrays: &[ArrayRef], rows: usize) -> Vec<String> {
    let readers = ColumnReader::all(arrays).unwrap();
    let line = |row| {
        let cells = readers.iter().zip(columns).map(|(reader, (_, sql_type))| match reader.get(row) {
            value if value.is_null() => "NULL".to_owned(),
            value => sql_type.display(&value),
        });
        cells.collect::<Vec<_>>().join("|")
    };
    (0..rows).map(line).collect()
}
