//! What happens when two transactions meet, in the cases that the random work does not make.

use tricklehouse_store::*;
use tricklehouse_types::{SqlError, SqlState, SqlType, Value};

use crate::fixture::{Fixture, PAIR, pairs};
use crate::tables::{self, Row};

fn additive(sql_type: SqlType) -> Fixture {
    let mut def = tables::definition("t", &[PAIR[0], ("amount", sql_type)], 1);
    def.additive = vec![def.column_named("amount").unwrap().id];
    Fixture::new(def)
}

/// Sets the row with the key 0, or deletes it.
fn overwrite(fixture: &Fixture, row: Option<Row>) {
    let mut transaction = fixture.store.begin();
    transaction.delete(fixture.table, fixture.view().find(&[0.into()]).unwrap().unwrap()).unwrap();
    fixture.store.commit(fixture.insert(transaction, row.as_slice(), &OnConflict::Refuse)).unwrap();
}

#[test]
fn a_load_that_settles_at_its_commit_comes_after_those_who_wrote_meanwhile() {
    let columns = [PAIR[0], PAIR[1], ("kept", SqlType::BigInt)];
    let triples = |keys: std::ops::Range<i64>, amount: i64, kept: i64| -> Vec<Row> {
        keys.map(|key| vec![key.into(), amount.into(), kept.into()]).collect()
    };
    let amount = tables::definition("t", &columns, 1).column_named("amount").unwrap().id;
    let rules = [(OnConflict::Replace, (1, 1)), (OnConflict::Skip, (2, 2)), (OnConflict::Update(vec![amount]), (1, 2))];
    // With 300 rows the load has written segments of its own.
    for (rows, (rule, contested)) in [5, 300].into_iter().flat_map(|rows| rules.clone().map(|rule| (rows, rule))) {
        let fixture = Fixture::new(tables::definition("t", &columns, 1));
        let [load, plain] = [rule, OnConflict::Refuse].map(|rule| fixture.loading(&triples(0..rows, 1, 1), rule));
        fixture.upsert(&triples(0..2, 2, 2));
        assert_eq!(SqlError::from(fixture.store.commit(plain).unwrap_err()).state(), SqlState::UNIQUE_VIOLATION);
        fixture.store.commit(load).unwrap();
        let expected = [triples(0..2, contested.0, contested.1), triples(2..rows, 1, 1)].concat();
        assert_eq!(tables::rows(&fixture.view()).unwrap(), expected);
    }
}

#[test]
fn a_stricter_definition_and_rows_that_it_never_checked_cannot_both_commit() {
    for alter_first in [true, false] {
        let fixture = Fixture::new(tables::definition("t", &PAIR, 1));
        let write = fixture.writing(&[vec![1.into(), Value::Null]], &OnConflict::Refuse);
        let (mut alter, mut def) = (fixture.store.begin(), TableDef::clone(fixture.view().def()));
        def.column_mut(def.column_named("amount").unwrap().id).not_null = true;
        alter.alter_table(fixture.table, def).unwrap();
        let outcomes = fixture.store.commit_together(if alter_first { vec![alter, write] } else { vec![write, alter] });
        assert!(matches!(outcomes[..], [Ok(_), Err(Error::Conflict { .. })]));
    }
}

#[test]
fn of_two_tables_created_with_one_name_the_second_conflicts() {
    let fixture = Fixture::new(tables::definition("t", &PAIR, 1));
    let mut both = vec![fixture.store.begin(), fixture.store.begin()];
    for one in &mut both {
        one.create_table(tables::definition("u", &PAIR, 1)).unwrap();
    }
    assert!(matches!(fixture.store.commit_together(both)[..], [Ok(_), Err(Error::Conflict { .. })]));
}

#[test]
fn an_addition_is_made_again_exactly_on_whatever_was_committed_meanwhile() {
    let (float, null) = (Value::Float, Value::Null);
    // The type, the value at first, what is added, what another sets meanwhile, and the result.
    let cases = [
        (SqlType::Real, float(1e10), float(1.0), Some(float(0.0)), float(1.0)),
        (SqlType::Integer, 5.into(), null.clone(), Some(null.clone()), null),
        (SqlType::Integer, 5.into(), 2.into(), None, 2.into()),
    ];
    for (sql_type, first, added, meanwhile, result) in cases {
        let (fixture, row) = (additive(sql_type), |value| vec![0.into(), value]);
        fixture.upsert(&[row(first)]);
        let adding = fixture.writing(&[row(added)], &OnConflict::Add);
        overwrite(&fixture, meanwhile.map(row));
        fixture.store.commit(adding).unwrap();
        assert_eq!(tables::rows(&fixture.view()).unwrap(), [row(result)]);
    }
}

#[test]
fn additions_that_fit_only_on_top_of_a_row_that_is_gone_never_wrap() {
    let fixture = additive(SqlType::Integer);
    fixture.upsert(&pairs(0..1, -2_000_000_000));
    let adding = fixture.writing(&[pairs(0..1, 2_000_000_000), pairs(0..1, 2_000_000_000)].concat(), &OnConflict::Add);
    overwrite(&fixture, None);
    assert!(matches!(fixture.store.commit(adding), Err(Error::Conflict { .. })));
}

#[test]
fn large_additive_loads_of_the_same_keys_that_end_together_all_count() {
    let fixture = additive(SqlType::BigInt);
    let loads = [1, 10, 100].map(|amount| fixture.writing(&pairs(0..2500, amount), &OnConflict::Add));
    std::thread::scope(|scope| {
        for load in loads {
            scope.spawn(|| fixture.store.commit(load).unwrap());
        }
    });
    assert_eq!(tables::rows(&fixture.view()).unwrap(), pairs(0..2500, 111));
}

#[test]
fn a_load_of_some_columns_inserts_what_it_was_given_when_the_old_row_has_gone() {
    let fixture = Fixture::new(tables::definition("t", &[PAIR[0], PAIR[1], ("kept", SqlType::Text)], 1));
    fixture.upsert(&[vec![0.into(), 1.into(), "old".into()]]);
    let rule = OnConflict::Update(vec![fixture.view().def().column_named("amount").unwrap().id]);
    let given = [vec![0.into(), 2.into(), "default".into()]];
    let load = fixture.loading(&given, rule);
    overwrite(&fixture, None);
    fixture.store.commit(load).unwrap();
    assert_eq!(tables::rows(&fixture.view()).unwrap(), given);
}

#[test]
fn a_load_of_every_column_keeps_one_that_was_added_while_it_ran() {
    let fixture = additive(SqlType::BigInt);
    fixture.upsert(&pairs(0..1, 1));
    let load = fixture.loading(&pairs(0..1, 2), OnConflict::Replace);
    let (mut alter, mut def) = (fixture.store.begin(), TableDef::clone(fixture.view().def()));
    def.add_column("note", SqlType::Text);
    alter.alter_table(fixture.table, def).unwrap();
    fixture.store.commit(alter).unwrap();
    overwrite(&fixture, Some(vec![0.into(), 1.into(), "kept".into()]));
    fixture.store.commit(load).unwrap();
    assert_eq!(tables::rows(&fixture.view()).unwrap(), [vec![0.into(), 2.into(), "kept".into()]]);
}
