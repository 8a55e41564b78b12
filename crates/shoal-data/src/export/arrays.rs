//! Making the Arrow array of one column.

use std::{collections::HashMap, sync::Arc};

use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, DictionaryArray, Int32Array,
    ListArray, PrimitiveArray, StringArray, downcast_integer,
    types::{Float32Type, Float64Type},
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field};
use shoal_ecs::{Entity, Tree};

use crate::{
    Error,
    columns::{Kind, Place, to_json},
    error::{Result, quoted},
};

/// The id that stands for an entity, unless it is dead.
type Ids<'a> = dyn Fn(Entity) -> Result<Option<Tree>> + 'a;

fn dictionary(names: &[String], keys: Int32Array) -> Result<ArrayRef> {
    Ok(Arc::new(DictionaryArray::try_new(keys, Arc::new(StringArray::from_iter_values(names)))?))
}

pub(super) fn of_packed(
    kind: &Kind,
    place: &Place,
    packed: Buffer,
    nulls: Option<NullBuffer>,
    rows: usize,
    ids: &Ids<'_>,
) -> Result<ArrayRef> {
    macro_rules! as_they_are {
        ($type:ty) => {
            return Ok(Arc::new(PrimitiveArray::<$type>::new(
                ScalarBuffer::new(packed, 0, rows),
                nulls,
            )))
        };
    }
    if let Kind::Number(_) = kind {
        downcast_integer! {
            kind.data_type() => (as_they_are),
            DataType::Float32 => as_they_are!(Float32Type),
            DataType::Float64 => as_they_are!(Float64Type),
            _ => {}
        }
    }
    let field = |row: usize| {
        let is_there = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        is_there.then(|| &packed[row * place.size..][..place.size])
    };
    match kind {
        Kind::Bool => {
            let truths = BooleanBuffer::collect_bool(rows, |row| packed[row] != 0);
            Ok(Arc::new(BooleanArray::new(truths, nulls)))
        }
        Kind::Variant(names) => {
            // An invalid tag becomes a key that the dictionary refuses. A null row has zeros, which may
            // be no variant, and some readers look at its key all the same.
            let key = |tag: &[u8]| place.variant(tag).map_or(-1, |key| key as i32);
            let keys: Vec<i32> = if place.size == 1 {
                let by_tag: [i32; 256] = std::array::from_fn(|tag| key(&[tag as u8]));
                let mut keys = Vec::from_iter(packed.iter().map(|&tag| by_tag[usize::from(tag)]));
                nulls
                    .iter()
                    .flatten()
                    .zip(&mut keys)
                    .for_each(|(is_there, key)| *key *= i32::from(is_there));
                keys
            } else {
                (0..rows).map(|row| field(row).map_or(0, key)).collect()
            };
            dictionary(names, Int32Array::new(keys.into(), nulls))
                .map_err(|_| Error::new("its bytes are none of the enum's variants"))
        }
        _ => {
            of_trees(kind, (0..rows).map(|row| field(row).map(|it| place.read(it))).collect(), ids)
        }
    }
}

fn misfit(tree: &Tree) -> Error {
    Error::new(format!("the type writes {}, which it would not read", quoted(&tree.to_string())))
}

/// Each tree through `read`, which gives `None` for one of the wrong kind.
fn each<'a, T, A: FromIterator<Option<T>>>(
    trees: &'a [Option<Tree>],
    read: impl Fn(&'a Tree) -> Option<T>,
) -> Result<A> {
    let one = |tree| read(tree).ok_or_else(|| misfit(tree));
    let values = trees.iter().map(|tree| tree.as_ref().map(&one).transpose());
    Ok(values.collect::<Result<Vec<_>>>()?.into_iter().collect())
}

fn whole<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(trees: &[Option<Tree>]) -> Result<ArrayRef> {
    let read =
        |tree: &Tree| if let &Tree::Int(it) = tree { T::Native::try_from(it).ok() } else { None };
    Ok(Arc::new(each::<_, PrimitiveArray<T>>(trees, read)?))
}

/// Arrow counts the bytes and the items of one array in an `i32`.
fn check_size(sizes: impl Iterator<Item = usize>) -> Result<()> {
    let too_large = |_| Error::new("the values of one chunk take more than 2 GiB");
    i32::try_from(sizes.sum::<usize>()).map(drop).map_err(too_large)
}

fn texts(texts: Vec<Option<String>>) -> Result<ArrayRef> {
    check_size(texts.iter().flatten().map(String::len))?;
    Ok(Arc::new(StringArray::from(texts)))
}

fn list(item: &Kind, trees: Vec<Option<Tree>>, ids: &Ids<'_>) -> Result<ArrayRef> {
    let nulls = NullBuffer::from_iter(trees.iter().map(Option::is_some));
    let (mut lengths, mut all) = (Vec::new(), Vec::new());
    for tree in trees {
        let items = match tree {
            Some(Tree::List(items)) => items,
            Some(other) => return Err(misfit(&other)),
            None => Vec::new(),
        };
        lengths.push(items.len());
        all.extend(items.into_iter().map(Some));
    }
    check_size(lengths.iter().copied())?;
    let field = Arc::new(Field::new_list_field(item.data_type(), true));
    let (offsets, items) = (OffsetBuffer::from_lengths(lengths), of_trees(item, all, ids)?);
    Ok(Arc::new(ListArray::try_new(field, offsets, items, Some(nulls))?))
}

pub(super) fn of_trees(kind: &Kind, trees: Vec<Option<Tree>>, ids: &Ids<'_>) -> Result<ArrayRef> {
    macro_rules! only {
        ($variant:path, $array:ty) => {
            each::<_, $array>(
                &trees,
                |tree| if let &$variant(it) = tree { Some(it) } else { None },
            )?
        };
    }
    macro_rules! whole {
        ($type:ty) => {
            whole::<$type>(&trees)
        };
    }
    match kind {
        Kind::Entity(id) => {
            let as_id = |tree| match tree {
                Some(Tree::Entity(entity)) => ids(entity),
                Some(other) => Err(misfit(&other)),
                None => Ok(None),
            };
            return of_trees(id, trees.into_iter().map(as_id).collect::<Result<_>>()?, ids);
        }
        Kind::List(item) => return list(item, trees, ids),
        Kind::Json(_) => {
            let text = |tree: Tree| to_json(&tree, ids).map(|json| json.to_string());
            return texts(
                trees.into_iter().map(|it| it.map(text).transpose()).collect::<Result<_>>()?,
            );
        }
        Kind::Variant(names) => {
            let keys: HashMap<&String, i32> = names.iter().zip(0..).collect();
            let key = |tree: &Tree| match tree {
                Tree::Variant(name, None) => keys.get(name).copied(),
                _ => None,
            };
            return dictionary(names, each(&trees, key)?);
        }
        _ => {}
    }
    downcast_integer! {
        kind.data_type() => (whole),
        DataType::Boolean => Ok(Arc::new(only!(Tree::Bool, BooleanArray))),
        DataType::Float32 => Ok(Arc::new(only!(Tree::F32, PrimitiveArray<Float32Type>))),
        DataType::Float64 => Ok(Arc::new(only!(Tree::F64, PrimitiveArray<Float64Type>))),
        DataType::Binary => {
            let values: Vec<_> = each(&trees, |tree| if let Tree::Bytes(it) = tree { Some(&it[..]) } else { None })?;
            check_size(values.iter().flatten().map(|bytes| bytes.len()))?;
            Ok(Arc::new(BinaryArray::from(values)))
        }
        _ => texts(each(&trees, |tree| match tree {
            Tree::Text(text) => Some(text.clone()),
            Tree::Char(letter) => Some(letter.to_string()),
            Tree::Int(_) | Tree::LargeInt(_) => Some(tree.to_string()),
            _ => None,
        })?),
    }
}
