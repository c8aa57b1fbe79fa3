//! How PostgreSQL's protocol and catalog name a type.

use crate::{Registry, SqlType};

/// PostgreSQL counts the length word of a variable-length value into its type's modifier.
const LENGTH_WORD: i32 = 4;

const NAME: u32 = 19;
const NAME_ARRAY: u32 = 1003;
const INT2_VECTOR: u32 = 22;
const OID_VECTOR: u32 = 30;

/// Lists each type without its modifiers, its OID, and the OID of its arrays.
macro_rules! oids {
    ($($pattern:pat => $bare:expr, $oid:literal, $array:literal;)*) => {
        impl SqlType {
            /// The type's `pg_type.oid`.
            pub fn oid(self) -> u32 {
                use SqlType::*;
                match (self.element().unwrap_or(self), matches!(self, Array(_))) {
                    (SmallInt, _) if self.is_vector() => INT2_VECTOR,
                    (Oid, _) if self.is_vector() => OID_VECTOR,
                    $(($pattern, false) => $oid, ($pattern, true) => $array,)*
                    (Array(_), _) => 0,
                }
            }

            /// One type for each OID.
            pub fn all() -> impl Iterator<Item = Self> {
                use SqlType::*;
                let plain = [$(if $oid == Char(1).oid() { Char(1) } else { $bare }),*];
                plain.into_iter().chain(plain.into_iter().filter_map(Self::array)).chain([Self::INT2_VECTOR, Self::OID_VECTOR])
            }

            /// The type with this `oid` and no modifiers. `name`, and `char` without a length, are `text`.
            pub fn from_oid(oid: u32) -> Option<Self> {
                use SqlType::*;
                match oid {
                    NAME => Some(Text),
                    INT2_VECTOR => Some(Self::INT2_VECTOR),
                    OID_VECTOR => Some(Self::OID_VECTOR),
                    $($oid => Some($bare),)*
                    _ => Self::from_oid(element_oid(oid)?)?.array(),
                }
            }
        }

        fn element_oid(array: u32) -> Option<u32> {
            match array {
                NAME_ARRAY => Some(NAME),
                $($array => Some($oid),)*
                _ => None,
            }
        }
    };
}

oids! {
    Boolean => Boolean, 16, 1000;
    Bytea => Bytea, 17, 1001;
    BigInt => BigInt, 20, 1016;
    SmallInt => SmallInt, 21, 1005;
    Integer => Integer, 23, 1007;
    Text => Text, 25, 1009;
    Json => Json, 114, 199;
    Real => Real, 700, 1021;
    Double => Double, 701, 1022;
    Char(_) => Text, 1042, 1014;
    Varchar(_) => Varchar(None), 1043, 1015;
    Date => Date, 1082, 1182;
    Time => Time, 1083, 1183;
    Timestamp => Timestamp, 1114, 1115;
    TimestampTz => TimestampTz, 1184, 1185;
    Interval => Interval, 1186, 1187;
    Decimal { .. } | Numeric => Numeric, 1700, 1231;
    Uuid => Uuid, 2950, 2951;
    Jsonb => Jsonb, 3802, 3807;
    Letter => Letter, 18, 1002;
    Oid => Oid, 26, 1028;
    Reg(Registry::Proc) => Reg(Registry::Proc), 24, 1008;
    Reg(Registry::Class) => Reg(Registry::Class), 2205, 2210;
    Reg(Registry::Type) => Reg(Registry::Type), 2206, 2211;
    Reg(Registry::Namespace) => Reg(Registry::Namespace), 4089, 4090;
    Reg(Registry::Role) => Reg(Registry::Role), 4096, 4097;
}

impl SqlType {
    /// The type that reads and holds, without loss, the values of a PostgreSQL column with this `atttypid` and
    /// `atttypmod`; `None` for a type that we lack. A modifier that we lack is dropped, as its values already obey it.
    pub fn from_catalog(oid: u32, type_modifier: i32) -> Option<Self> {
        if let Some(element) = element_oid(oid) {
            return Self::from_catalog(element, type_modifier)?.array();
        }
        let bare = Self::from_oid(oid)?;
        let Ok(modifier) = u32::try_from(type_modifier.saturating_sub(LENGTH_WORD)) else { return Some(bare) };
        // A negative scale is in two's complement, and so is above any precision of ours.
        let (precision, scale) = (modifier >> 16, modifier & 0xffff);
        Some(match bare {
            Self::Varchar(_) => Self::Varchar(Some(modifier)),
            Self::Text if oid == Self::Char(modifier).oid() => Self::Char(modifier),
            Self::Numeric if (1..=Self::MAX_PRECISION.into()).contains(&precision) && scale <= precision => {
                Self::Decimal { precision: precision as u8, scale: scale as u8 }
            }
            _ => bare,
        })
    }

    /// The same, if a table can have a column of it.
    pub fn of_column(oid: u32, type_modifier: i32) -> Option<Self> {
        Self::from_catalog(oid, type_modifier).filter(|found| *found == found.storable())
    }

    /// The length, or the precision and scale, as `pg_attribute.atttypmod`; -1 without any.
    pub fn type_modifier(self) -> i32 {
        match self {
            Self::Decimal { precision, scale } => (i32::from(precision) << 16 | i32::from(scale)) + LENGTH_WORD,
            Self::Varchar(Some(length)) | Self::Char(length) => LENGTH_WORD.saturating_add_unsigned(length),
            Self::Array(element) => element.sql_type().type_modifier(),
            _ => -1,
        }
    }

    /// The bytes of the binary form, as `pg_type.typlen`; -1 where they vary.
    pub fn type_length(self) -> i16 {
        match self {
            Self::Boolean | Self::Letter => 1,
            Self::SmallInt => 2,
            Self::Integer | Self::Real | Self::Date | Self::Oid | Self::Reg(_) => 4,
            Self::BigInt | Self::Double | Self::Time | Self::Timestamp | Self::TimestampTz => 8,
            Self::Interval | Self::Uuid => 16,
            Self::Json | Self::Jsonb | Self::Array(_) => -1,
            Self::Decimal { .. } | Self::Numeric | Self::Text | Self::Varchar(_) | Self::Char(_) | Self::Bytea => -1,
        }
    }
}
