//! One value of any Arrow array.

use std::borrow::Cow;

use arrow_array::{Array, ArrayRef, cast::AsArray, types};
use arrow_schema::DataType;

pub(crate) enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i128),
    F32(f32),
    F64(f64),
    /// Also the digits of a decimal.
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
    List(ArrayRef),
}

pub(crate) type Cells<'a> = Box<dyn Fn(usize) -> Cell<'a> + 'a>;

/// The value in each row, or the reason why no field can hold them.
pub(crate) fn cells(array: &dyn Array) -> Result<Cells<'_>, String> {
    macro_rules! read {
        ($typed:expr, $cell:expr) => {{
            let typed = $typed;
            Box::new(
                move |row| if typed.is_null(row) { Cell::Null } else { $cell(typed.value(row)) },
            )
        }};
    }
    macro_rules! whole {
        ($type:ident) => {
            read!(array.as_primitive::<types::$type>(), |it| Cell::Int(i128::from(it)))
        };
    }
    fn text(text: &str) -> Cell<'_> {
        Cell::Text(text.into())
    }
    Ok(match array.data_type() {
        DataType::Null => Box::new(|_| Cell::Null),
        DataType::Boolean => read!(array.as_boolean(), Cell::Bool),
        DataType::Int8 => whole!(Int8Type),
        DataType::Int16 => whole!(Int16Type),
        DataType::Int32 => whole!(Int32Type),
        DataType::Int64 => whole!(Int64Type),
        DataType::UInt8 => whole!(UInt8Type),
        DataType::UInt16 => whole!(UInt16Type),
        DataType::UInt32 => whole!(UInt32Type),
        DataType::UInt64 => whole!(UInt64Type),
        DataType::Float16 => {
            read!(array.as_primitive::<types::Float16Type>(), |it| Cell::F32(f32::from(it)))
        }
        DataType::Float32 => read!(array.as_primitive::<types::Float32Type>(), Cell::F32),
        DataType::Float64 => read!(array.as_primitive::<types::Float64Type>(), Cell::F64),
        DataType::Decimal128(..) => {
            let typed = array.as_primitive::<types::Decimal128Type>();
            Box::new(move |row| match typed.is_null(row) {
                true => Cell::Null,
                false => Cell::Text(typed.value_as_string(row).into()),
            })
        }
        DataType::Utf8 => read!(array.as_string::<i32>(), text),
        DataType::LargeUtf8 => read!(array.as_string::<i64>(), text),
        DataType::Utf8View => read!(array.as_string_view(), text),
        DataType::Binary => read!(array.as_binary::<i32>(), Cell::Bytes),
        DataType::LargeBinary => read!(array.as_binary::<i64>(), Cell::Bytes),
        DataType::BinaryView => read!(array.as_binary_view(), Cell::Bytes),
        DataType::FixedSizeBinary(_) => read!(array.as_fixed_size_binary(), Cell::Bytes),
        DataType::List(_) => read!(array.as_list::<i32>(), Cell::List),
        DataType::LargeList(_) => read!(array.as_list::<i64>(), Cell::List),
        DataType::FixedSizeList(..) => read!(array.as_fixed_size_list(), Cell::List),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (keys, values) = (cells(dictionary.keys())?, cells(dictionary.values())?);
            Box::new(move |row| match keys(row) {
                Cell::Int(key) => values(key as usize),
                _ => Cell::Null,
            })
        }
        other => return Err(format!("its type is {other}; convert it to numbers or text first")),
    })
}

/// For a message.
impl std::fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Null => f.write_str("a null"),
            Self::Bool(truth) => write!(f, "`{truth}`"),
            Self::Int(number) => write!(f, "`{number}`"),
            Self::F32(number) => write!(f, "`{number:?}`"),
            Self::F64(number) => write!(f, "`{number:?}`"),
            Self::Text(text) => f.write_str(&crate::error::quoted(text)),
            Self::Bytes(_) => f.write_str("binary data"),
            Self::List(_) => f.write_str("a list"),
        }
    }
}
