//! DataFusion over a snapshot, with PostgreSQL's semantics. Reads; never writes.
//!
//! A parsed query goes through these layers:
//!
//! | layer | job |
//! |---|---|
//! | `syntax` | names, types, and the depth of the tree |
//! | `analyze` | PostgreSQL's rules for names and types, giving a DataFusion plan |
//! | `functions` | the operators, casts, functions and aggregates that the plan calls |
//! | `expand`, `flatten` | the functions that give rows, and the subqueries that DataFusion cannot turn into joins |
//! | [`Plan`] | optimizes it and runs it on the [`Engine`]'s own threads |
//! | `pipeline` | its joins and aggregates, on the store's narrow vectors, with `keys` and `term` |
//! | `scan` | reads a table of the store for it |

mod analyze;
mod batch;
mod compiled;
mod computed;
mod engine;
mod error;
mod expand;
mod explain;
mod flatten;
mod functions;
mod keys;
mod memory;
mod meter;
mod optimize;
mod pipeline;
mod plan;
mod restrain;
mod scan;
mod scope;
mod sessions;
mod streamed;
mod syntax;
mod table;
mod term;
mod thrift;
mod window;

pub use datafusion::catalog::TableProvider;
pub use datafusion::common::ScalarValue;
pub use datafusion::execution::memory_pool::MemoryPool;
pub use datafusion::sql::sqlparser;

pub use compiled::Compiled;
pub use computed::computed_table;
pub use engine::Engine;
pub use functions::quote::{KEYWORDS, identifier as quote_identifier, split_name};
pub use memory::memory_pool;
pub use plan::{Batches, Plan};
pub use scan::{changes, recent, table, table_with_row_ids};
pub use scope::{Catalog, DEFAULT_SCHEMA, Function, Input, NamedArgument, Parameters, Scope, Target, View};
pub use streamed::{ColumnStream, streamed_table};
pub use syntax::depth::{MAX_DEPTH, check_size, make_shallow};
pub use syntax::grammar::{Grammar, Patience};
pub use syntax::names::{catalog_name, column_name, identifier};
pub use syntax::spelling::spell_out;
pub use syntax::types::{cast_type, check_collation, sql_type};
pub use table::memory_table;
