use arrow::datatypes::{IntervalMonthDayNano, i256};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::SqlType::{self, *};
use crate::{ArrayBuilder, Dimension, Value};

const fn decimal(precision: u8, scale: u8) -> SqlType {
    Decimal { precision, scale }
}

#[rustfmt::skip]
const TYPES: [SqlType; 27] = [
    Boolean, SmallInt, Integer, BigInt, Real, Double, Numeric,
    decimal(2, 2), decimal(5, 2), decimal(20, 5), decimal(38, 0), decimal(38, 38),
    Text, Varchar(Some(3)), Char(3), Bytea, Date, Time, Timestamp, TimestampTz, Interval, Uuid, Json, Jsonb,
    Oid, Letter, Reg(crate::Registry::Class),
];

fn types() -> impl Iterator<Item = SqlType> {
    TYPES.into_iter().chain(TYPES.into_iter().filter_map(SqlType::array))
}

fn binary(sql_type: SqlType, value: &Value<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    sql_type.format_binary(value, &mut bytes);
    bytes
}

fn random_value(sql_type: SqlType, random: &mut StdRng) -> Value<'static> {
    let digits =
        |most: u8, random: &mut StdRng| random.random::<i128>() % 10_i128.pow(random.random_range(0..=most).into());
    match sql_type {
        Boolean => Value::Boolean(random.random()),
        SmallInt => Value::Int(random.random::<i16>().into()),
        Integer => Value::Int(random.random::<i32>().into()),
        BigInt => Value::Int(random.random::<i64>() >> random.random_range(0..64)),
        Real => Value::Float(f32::from_bits(random.random()).max(f32::MIN).into()),
        Double => Value::Float(f64::from_bits(random.random()).max(f64::MIN)),
        Decimal { precision, .. } => Value::Decimal(digits(precision, random)),
        Numeric => Value::Numeric(i256::from_i128(digits(38, random)) * i256::from_i128(digits(38, random))),
        Text | Varchar(_) | Char(_) => String::from_iter([random.random_range('!'..='\u{2fff}'); 2]).into(),
        Bytea => Value::Bytes(random.random::<[u8; 5]>().to_vec().into()),
        Oid => Value::Int(random.random::<u32>().into()),
        Letter => random.random_range(' '..='~').to_string().into(),
        Reg(_) => crate::Registry::value(random.random(), None),
        Date => Value::Int(random.random_range(-2_440_588..5_000_000)),
        Time => Value::Int(random.random_range(0..=86_400_000_000)),
        Timestamp | TimestampTz => Value::Int(random.random_range(-200_000_000_000_000_000..400_000_000_000_000_000)),
        Uuid => Value::Bytes(random.random::<[u8; 16]>().to_vec().into()),
        Json | Jsonb => format!(r#"{{"a": [{}.50, null], "é\n": {{"b": true}}}}"#, random.random::<i32>()).into(),
        Array(element) => {
            let (mut array, element) = (ArrayBuilder::new(element.sql_type()), element.sql_type());
            let dimensions: Vec<_> = (0..random.random_range(1..4))
                .map(|_| Dimension { length: random.random_range(0..3), lower: random.random_range(-1..3) })
                .collect();
            for _ in 0..dimensions.iter().map(|dimension| dimension.length).product() {
                array.push(&if random.random_bool(0.2) { Value::Null } else { random_value(element, random) });
            }
            array.finish(&dimensions).unwrap()
        }
        Interval => Value::Interval(IntervalMonthDayNano {
            months: digits(9, random) as i32,
            days: digits(9, random) as i32,
            nanoseconds: digits(15, random) as i64 * 1000,
        }),
    }
}

#[test]
fn every_input_is_read_and_written_as_postgresql_does() {
    let mut differences = Vec::new();
    for case in include_str!("forms_cases.txt").lines().skip(1) {
        let [name, input, ..] = case.split('|').collect::<Vec<_>>()[..] else { panic!("{case}") };
        let sql_type = types().find(|sql_type| sql_type.to_string() == name).unwrap();
        let ours = match sql_type.parse_text(input) {
            Ok(value) => {
                let hex: String = binary(sql_type, &value).iter().map(|byte| format!("{byte:02x}")).collect();
                format!("{name}|{input}|{}|{hex}", sql_type.display(&value))
            }
            Err(error) => format!("{name}|{input}|{}|{}", error.state().code(), error.message()),
        };
        if ours != case {
            differences.push(format!("theirs {case}\n  ours {ours}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn both_forms_parse_back_to_the_same_value() {
    let mut random = StdRng::seed_from_u64(1);
    for sql_type in types() {
        for _ in 0..1000 {
            let value = random_value(sql_type, &mut random);
            assert_eq!(sql_type.parse_text(&sql_type.display(&value)), Ok(value.clone()), "{sql_type}");
            assert_eq!(sql_type.parse_binary(&binary(sql_type, &value)), Ok(value), "{sql_type}");
        }
    }
}

#[test]
fn a_damaged_form_gives_a_value_or_an_error_and_never_a_panic() {
    let mut random = StdRng::seed_from_u64(2);
    let pieces = [
        "-",
        "+",
        ".",
        ":",
        " ",
        "/",
        "e",
        "T",
        "P",
        "é",
        "\\",
        "\"",
        "{",
        "}",
        "[",
        ",",
        "\\ud83d",
        "0",
        "999999999999999999",
        " BC",
        " Asia/Tokyo",
    ];
    for sql_type in types() {
        for _ in 0..1000 {
            let value = random_value(sql_type, &mut random);
            let mut text = sql_type.display(&value);
            for _ in 0..random.random_range(1..3) {
                let at = text.floor_char_boundary(random.random_range(0..=text.len()));
                text.insert_str(at, pieces[random.random_range(0..pieces.len())]);
            }
            let mut bytes = binary(sql_type, &value);
            let at = random.random_range(0..bytes.len());
            bytes[at] = random.random();
            bytes.truncate(random.random_range(0..4 * bytes.len()));
            for value in [sql_type.parse_text(&text), sql_type.parse_binary(&bytes)].into_iter().flatten() {
                assert!(sql_type.parse_text(&sql_type.display(&value)).is_ok(), "{sql_type} {value:?}");
            }
        }
    }
}

#[test]
fn what_we_cannot_hold_is_refused_and_never_rounded() {
    let cases = [
        (Numeric, "1e-39", "22003"),
        (Numeric, "1e38", "22003"),
        (Numeric, "NaN", "0A000"),
        (decimal(5, 2), "-Infinity", "0A000"),
        (Text, "a\0", "22021"),
        (Timestamp, "294276-12-31", "22008"),
        (Timestamp, "now", "0A000"),
        (TimestampTz, "2024-01-02 03:04 UTC+3", "22023"),
        (Interval, "3000000 hours", "22008"),
    ];
    for (sql_type, text, state) in cases {
        assert_eq!(sql_type.parse_text(text).unwrap_err().state().code(), state, "{text}");
    }
    assert_eq!(Integer.parse_binary(&[0; 8]).unwrap_err().state().code(), "22P03");
    assert_eq!(Text.parse_binary(b"caf\xe9").unwrap_err().state().code(), "22021");
}

#[test]
fn an_assignment_rounds_or_refuses_within_a_family() {
    let cases = [
        (BigInt, "40000", SmallInt, Some("22003")),
        (BigInt, "-7", decimal(5, 2), Some("-7.00")),
        (BigInt, "1000", decimal(5, 2), Some("22003")),
        (BigInt, "16777217", Real, Some("1.6777216e+07")),
        (Numeric, "-1.005", decimal(5, 2), Some("-1.01")),
        (Numeric, "1.00499", decimal(5, 2), Some("1.00")),
        (decimal(5, 2), "1.50", Numeric, Some("1.5")),
        (Double, "1e300", Real, Some("22003")),
        (Text, "ab     ", Varchar(Some(3)), Some("ab ")),
        (Text, "abcd", Char(3), Some("22001")),
        (Date, "2024-01-02", TimestampTz, Some("2024-01-02 00:00:00+00")),
        (Date, "400000-01-01", Timestamp, Some("22008")),
        (TimestampTz, "2024-01-02 03:00+01", Timestamp, Some("2024-01-02 02:00:00")),
        (Text, "1", Integer, None),
        (Double, "1.5", Integer, None),
    ];
    for (from, text, to, expected) in cases {
        let assigned = to.assign(from, from.parse_text(text).unwrap());
        let shown =
            assigned.map(|value| value.map_or_else(|error| error.state().code().into(), |value| to.display(&value)));
        assert_eq!(shown.as_deref(), expected, "{text} from {from} to {to}");
        assert_eq!(to.assign(from, Value::Null), expected.map(|_| Ok(Value::Null)));
    }
}

#[test]
fn an_oid_names_its_type_without_modifiers() {
    for sql_type in types() {
        let bare = SqlType::from_oid(sql_type.oid()).unwrap();
        assert_eq!(bare.type_modifier(), -1);
        assert!(bare == sql_type || sql_type.type_modifier() > 0);
    }
    assert_eq!((decimal(12, 2).type_modifier(), Char(3).type_modifier()), (786_438, 7));
}

#[test]
fn a_column_of_the_catalog_gets_a_type_that_holds_its_values() {
    for sql_type in types() {
        assert_eq!(SqlType::from_catalog(sql_type.oid(), sql_type.type_modifier()), Some(sql_type));
    }
    // The type, its array, and the modifier, as PostgreSQL 15 has them.
    let cases = [
        ("numeric(39,2)", 1700, 1231, 2_555_910, Some(Numeric)),
        ("numeric(5,-2)", 1700, 1231, 329_730, Some(Numeric)),
        ("numeric(2,5)", 1700, 1231, 131_081, Some(Numeric)),
        ("timestamp(3)", 1114, 1115, 3, Some(Timestamp)),
        ("time(5)", 1083, 1183, 5, Some(Time)),
        ("interval day", 1186, 1187, 589_823, Some(Interval)),
        ("bpchar", 1042, 1014, -1, Some(Text)),
        ("name", 19, 1003, -1, Some(Text)),
        ("inet", 869, 1041, -1, None),
    ];
    for (name, oid, array, modifier, expected) in cases {
        assert_eq!(SqlType::from_catalog(oid, modifier), expected, "{name}");
        assert_eq!(SqlType::from_catalog(array, modifier), expected.and_then(SqlType::array), "{name}[]");
    }
    assert_eq!((Text.array(), SqlType::TEXT_ARRAY.array()), (Some(SqlType::TEXT_ARRAY), None));
}

#[test]
fn a_binary_array_must_name_its_element_type_or_one_that_is_held_as_it() {
    let texts = Text.array().unwrap();
    let value = texts.parse_text("{a,NULL}").unwrap();
    for (oid, state) in [(19_u32, None), (1042, None), (16_400, None), (23, Some("42804")), (869, Some("42804"))] {
        let mut bytes = binary(texts, &value);
        bytes[8..12].copy_from_slice(&oid.to_be_bytes());
        let read = texts.parse_binary(&bytes).map_err(|error| error.state().code());
        assert_eq!(read, state.map_or(Ok(value.clone()), Err), "{oid}");
    }
}

#[test]
fn json_is_nested_only_so_deep() {
    let nested = |depth: usize| format!("{}1{}", r#"{"a": ["#.repeat(depth / 2), "]}".repeat(depth / 2));
    for sql_type in [Json, Jsonb] {
        assert_eq!(sql_type.parse_text(&nested(1000)), Ok(nested(1000).into()));
        assert_eq!(sql_type.parse_text(&nested(1_000_000)).unwrap_err().state().code(), "54001");
    }
}

#[test]
fn the_short_ways_with_numbers_and_dates_agree_with_the_long_ones() {
    let mut random = StdRng::seed_from_u64(3);
    for _ in 0..100_000 {
        let letter = |_| char::from(b"0123456789012345678900000011112222./:-"[random.random_range(0..38)]);
        let text: String = (0..20).map(letter).collect();
        let text = &text[..random.random_range(0..20)];
        assert_eq!(BigInt.parse_text(text).ok(), text.parse().ok().map(Value::Int), "{text}");
        // A leading blank is allowed, and is known only to the long way.
        let long = format!(" {text}");
        for sql_type in [decimal(12, 3), Numeric, Date] {
            assert_eq!(sql_type.parse_text(text).ok(), sql_type.parse_text(&long).ok(), "{text}");
        }
        if let Ok(bare) = Numeric.parse_text(text) {
            assert_eq!(decimal(30, 2).assign(Numeric, bare).unwrap(), decimal(30, 2).parse_text(&long), "{text}");
        }
    }
}
