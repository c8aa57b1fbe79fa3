//! Which of our types holds each of the source's. A domain is its base type, and a type that we lack is its text.

use std::collections::HashMap;

use tricklehouse_types::{Result, SqlType};

use super::Held;
use super::read::oid_list;
use crate::postgres::client::Client;

#[derive(Default)]
pub(super) struct Types(HashMap<u32, Type>);

struct Type {
    /// Of a domain.
    base: Option<(u32, i32)>,
    /// Of an array whose elements are separated by commas.
    element: Option<u32>,
    /// The types that it is made of.
    parts: Vec<u32>,
    spellings: Vec<String>,
    labels: Option<Vec<String>>,
}

impl Types {
    pub async fn read(client: &mut Client, used: impl Iterator<Item = u32>) -> Result<Self> {
        let mut types = Self::default();
        let mut unknown: Vec<u32> = used.collect();
        loop {
            unknown.retain(|oid| SqlType::of_column(*oid, -1).is_none() && !types.0.contains_key(oid));
            unknown.sort_unstable();
            unknown.dedup();
            if unknown.is_empty() {
                return types.with_labels(client).await;
            }
            let sql = format!(
                "SELECT t.oid, nullif(typbasetype, 0), typtypmod,
                    CASE WHEN typinput = 'array_in'::regproc AND typdelim = ',' THEN typelem END,
                    concat_ws(' ', nullif(typbasetype, 0), nullif(typelem, 0), fields.types,
                        (SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))),
                    concat_ws(' ', t.oid || '/' || fields.versions, (
                        SELECT string_agg(e.oid || ':' || e.xmin, ' ')
                        FROM pg_enum e WHERE enumtypid = t.oid))
                FROM pg_type t, LATERAL (
                    SELECT string_agg(nullif(atttypid, 0)::text, ' ') AS types,
                        string_agg(attnum || '-' || attisdropped, ',' ORDER BY attnum) AS versions
                    FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0) fields
                WHERE t.oid = ANY ({})",
                oid_list(unknown.drain(..))
            );
            for mut row in client.query(&sql).await? {
                let (oid, base, modifier) = (row.next()?, row.optional::<u32>()?, row.next()?);
                let base = base.map(|base| (base, modifier));
                let found =
                    Type { base, element: row.optional()?, parts: row.list()?, spellings: row.list()?, labels: None };
                unknown.extend(&found.parts);
                types.0.insert(oid, found);
            }
        }
    }

    async fn with_labels(mut self, client: &mut Client) -> Result<Self> {
        if !self.0.is_empty() {
            let sql = format!(
                "SELECT enumtypid, enumlabel FROM pg_enum WHERE enumtypid = ANY ({})",
                oid_list(self.0.keys().copied())
            );
            for mut row in client.query(&sql).await? {
                let (oid, label) = (row.next()?, row.next()?);
                self.0.entry(oid).and_modify(|found| found.labels.get_or_insert_default().push(label));
            }
            self.0.values_mut().flat_map(|found| &mut found.labels).for_each(|labels| labels.sort_unstable());
        }
        Ok(self)
    }

    pub fn held(&self, oid: u32, modifier: i32) -> Held {
        if let Some(sql_type) = SqlType::of_column(oid, modifier) {
            return Held { sql_type, as_text: false, binary: true, spellings: Vec::new(), labels: None };
        }
        let mut spellings = self.spellings(oid);
        spellings.sort_unstable();
        let labels = self.0.get(&oid).and_then(|found| found.labels.clone());
        let text = Held { sql_type: SqlType::Text, as_text: true, binary: false, spellings, labels };
        match self.0.get(&oid) {
            Some(Type { base: Some((base, modifier)), .. }) => self.held(*base, *modifier),
            Some(Type { element: Some(element), .. }) => {
                let element = self.held(*element, modifier);
                match element.sql_type.array() {
                    Some(sql_type) => Held { sql_type, binary: false, labels: None, ..element },
                    None => text,
                }
            }
            _ => text,
        }
    }

    fn spellings(&self, oid: u32) -> Vec<String> {
        let Some(found) = self.0.get(&oid) else { return Vec::new() };
        found.spellings.iter().cloned().chain(found.parts.iter().flat_map(|part| self.spellings(*part))).collect()
    }
}
