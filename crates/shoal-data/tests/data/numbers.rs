//! Numbers convert only without loss.

use std::sync::Arc;

use shoal_data::{DataFile, Error, RowType, arrow_array::*, from_batch};

use crate::support::*;

fn from<T: RowType>(array: impl Array + 'static) -> Result<Vec<T>, Error> {
    from_batch(&RecordBatch::try_from_iter([("value", Arc::new(array) as ArrayRef)]).unwrap())
}

fn one<T: RowType>(text: &str) -> Result<T, Error> {
    rows(format!("value\n\"{text}\"\n")).map(|mut rows| rows.remove(0))
}

#[test]
fn typed_columns_convert_where_the_value_stays_the_same() {
    assert_eq!(from::<u8>(Int64Array::from(vec![0, 255])).unwrap(), [0, 255]);
    assert_eq!(
        from::<Option<i32>>(Float64Array::from(vec![-3.0, f64::NAN])).unwrap(),
        [Some(-3), None]
    );
    assert_eq!(
        from::<f32>(Float64Array::from(vec![0.5, f64::INFINITY])).unwrap(),
        [0.5, f32::INFINITY]
    );
    assert_eq!(from::<f64>(Float32Array::from(vec![0.1])).unwrap(), [f64::from(0.1_f32)]);
    assert_eq!(from::<bool>(Int8Array::from(vec![0, 1])).unwrap(), [false, true]);
    assert_eq!(from::<u8>(StringViewArray::from(vec!["7"])).unwrap(), [7]);
    assert_eq!(from::<Option<u8>>(NullArray::new(1)).unwrap(), [None]);
    let decimals =
        || Decimal128Array::from(vec![1200, 150]).with_precision_and_scale(9, 2).unwrap();
    assert_eq!(from::<f32>(decimals()).unwrap(), [12.0, 1.5]);

    assert_says(from::<u8>(decimals()), "row 2, column `value`: `1.50` is not a whole number");
    assert_says(
        from::<u8>(Int64Array::from(vec![1, 256])),
        "row 2, column `value`: `256` is not a whole number from 0 to 255",
    );
    assert_says(from::<u64>(Int8Array::from(vec![-1])), "`-1` is not");
    assert_says(from::<i64>(Float64Array::from(vec![9.3e18])), "is not a whole number");
    assert_says(from::<f32>(Float64Array::from(vec![0.1])), "an f32 cannot hold `0.1` exactly");
    assert_says(from::<f32>(Float64Array::from(vec![1e39])), "too large");
    assert_says(from::<f32>(Int32Array::from(vec![16_777_217])), "cannot hold");
    assert_says(from::<f64>(UInt64Array::from(vec![u64::MAX])), "cannot hold");
    assert_says(from::<bool>(Int8Array::from(vec![2])), "neither");
    assert_says(from::<String>(StringArray::from(vec![None::<&str>])), "it is empty");
    assert_says(from::<i32>(Date32Array::from(vec![1])), "its type is Date32");
}

#[test]
fn text_converts_where_its_digits_come_back() {
    assert_eq!(one::<u64>("9007199254740993.0").unwrap(), 9_007_199_254_740_993);
    assert_eq!(one::<u32>("1e+05").unwrap(), 100_000);
    assert_eq!(one::<f32>("0.1").unwrap(), 0.1);
    assert_eq!(one::<f32>("0.100000001").unwrap(), 0.1);
    assert_eq!(one::<f32>("-inf").unwrap(), f32::NEG_INFINITY);
    assert_eq!(one::<f64>("3.14159265358979323846").unwrap(), std::f64::consts::PI);
    assert_says(one::<u8>("2.5"), "not a whole number");
    assert_says(one::<u64>("1.23457E+15"), "may have lost digits");
    assert_says(one::<f32>("0.123456789012"), "cannot hold");
    assert_says(one::<f32>("16777217"), "cannot hold");
    assert_says(one::<f32>("1e-60"), "cannot hold");
    assert_says(one::<f64>("9007199254740993"), "cannot hold");
    assert_says(one::<f64>("1e999"), "too large");
    assert_says(one::<f64>("12%"), "`12%` is not a number");
}

#[test]
fn rounding_is_an_option() {
    let folder = Folder::new();
    let file = DataFile::new(folder.csv("value\n0.123456789012\n")).round_floats(true);
    assert_eq!(file.read_rows::<f32>().unwrap().rows, [0.123_456_79]);
}
