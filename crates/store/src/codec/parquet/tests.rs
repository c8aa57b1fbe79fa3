//! The encoder and our own decoder against the Parquet library's reader.

use arrow::datatypes::{IntervalMonthDayNano, i256};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tricklehouse_types::SqlType::*;
use tricklehouse_types::{ColumnBuilder, SqlType, Value};

use super::{Codec, Effort};
use crate::Vector;

/// A value that has `bits` of variety.
fn any_value(sql_type: SqlType, bits: u32, random: &mut StdRng) -> Value<'static> {
    let number = random.random::<i64>() >> (64 - bits);
    match sql_type {
        Boolean => Value::Boolean(number < 0),
        Real | Double => Value::Float(number as f64 / 3.0),
        Decimal { precision, .. } => Value::Decimal(i128::from(number).wrapping_pow(3) % 10i128.pow(precision.into())),
        Numeric => Value::Numeric(i256::from(number).wrapping_pow(3)),
        Interval => Value::Interval(IntervalMonthDayNano::new(number as i32, (number >> 3) as i32, number)),
        Text => number.to_string().repeat(number.rem_euclid(5) as usize).into(),
        Bytea => Value::Bytes(number.to_le_bytes().repeat(number.rem_euclid(4) as usize).into()),
        _ => Value::Int(number),
    }
}

#[test]
fn every_type_reads_back_whole_and_in_part_at_every_width_and_share_of_nulls() {
    let decimals = [1, 2, 9, 10, 18, 19, 30, 38].map(|precision| Decimal { precision, scale: 1 });
    let others = [Boolean, SmallInt, Integer, BigInt, Real, Double, Numeric, Text, Bytea, Date, Time, Interval];
    let mut random = StdRng::seed_from_u64(1);
    for sql_type in decimals.into_iter().chain(others).chain([Timestamp, TimestampTz]) {
        let codec = Codec::of(sql_type).unwrap();
        for bits in 1..=64 {
            let rows = [1, 2, 64, 65, 257, 258, 700, 2049, 4500][random.random_range(0..9)];
            let nulls = [0.0, 0.0, 0.3, 0.999, 1.0][random.random_range(0..5)];
            let mut builder = ColumnBuilder::new(sql_type, rows + 3);
            for _ in 0..rows + 3 {
                let value = any_value(sql_type, bits, &mut random);
                builder.push(if random.random_bool(nulls) { &Value::Null } else { &value }).unwrap();
            }
            let array = builder.finish().slice(3, rows);
            let effort = if random.random() { Effort::Quick } else { Effort::Small };
            let vector =
                if random.random() { Vector::Arrow(array.clone()) } else { Vector::narrow(array.clone()).unwrap() };
            let bytes = codec.encode(&vector, effort).unwrap().bytes;
            let row = random.random_range(0..rows);
            for wanted in [0..rows, row..row + 1] {
                let expected = array.slice(wanted.start, wanted.len());
                let ours = codec.decode(bytes.clone(), rows, wanted.clone()).unwrap();
                let library = codec.decode_to_arrow(bytes.clone(), rows, wanted).unwrap();
                for found in [library, ours.to_arrow().unwrap(), ours.narrowed().unwrap().to_arrow().unwrap()] {
                    assert_eq!(&found, &expected, "{sql_type}, {bits} bits");
                }
            }
        }
    }
}
