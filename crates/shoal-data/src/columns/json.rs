//! Values that have no fixed columns, as JSON.
//!
//! What JSON cannot say is an object of one key that starts with `$`. Object keys come back sorted.

use serde_json::{Value, json};
use shoal_ecs::{Entity, Tree};

use crate::error::{Result, quoted};

fn float(number: f64) -> Value {
    if number.is_finite() { json!(number) } else { json!({ "$float": number.to_string() }) }
}

/// `id` gives `None` for an entity that is dead.
pub(crate) fn to_json(tree: &Tree, id: &dyn Fn(Entity) -> Result<Option<Tree>>) -> Result<Value> {
    let inner = |tree: &Tree| to_json(tree, id);
    let plain_key = |key: &Tree| match key {
        Tree::Text(key) if !key.starts_with('$') => Some(key.clone()),
        _ => None,
    };
    Ok(match tree {
        &Tree::Bool(truth) => json!(truth),
        &Tree::Int(number) => serde_json::Number::from_i128(number)
            .map_or_else(|| json!({ "$int": number.to_string() }), Value::Number),
        Tree::LargeInt(number) => json!({ "$int": number.to_string() }),
        &Tree::F32(number) => float(number.into()),
        &Tree::F64(number) => float(number),
        Tree::Char(letter) => json!({ "$char": letter }),
        Tree::Text(text) | Tree::Variant(text, None) => json!(text),
        Tree::Bytes(bytes) => json!({ "$bytes": hex::encode(bytes) }),
        &Tree::Entity(entity) => json!({ "$entity": id(entity)?.as_ref().map(inner).transpose()? }),
        Tree::Option(None) => Value::Null,
        Tree::Option(Some(value)) if matches!(**value, Tree::Option(_)) => {
            json!({ "$some": inner(value)? })
        }
        Tree::Option(Some(value)) => inner(value)?,
        Tree::List(items) => Value::Array(items.iter().map(inner).collect::<Result<_>>()?),
        Tree::Struct(fields) if fields.iter().any(|field| field.0.starts_with('$')) => {
            let pairs =
                fields.iter().map(|(name, value)| (Tree::Text(name.clone()), value.clone()));
            inner(&Tree::Map(pairs.collect()))?
        }
        Tree::Struct(fields) => {
            let fields = fields.iter().map(|(name, value)| Ok((name.clone(), inner(value)?)));
            Value::Object(fields.collect::<Result<_>>()?)
        }
        Tree::Map(pairs) => {
            match Option::<Vec<_>>::from_iter(pairs.iter().map(|it| plain_key(&it.0))) {
                Some(keys) => {
                    let pairs =
                        keys.into_iter().zip(pairs).map(|(key, it)| Ok((key, inner(&it.1)?)));
                    Value::Object(pairs.collect::<Result<_>>()?)
                }
                None => {
                    let pairs = pairs.iter().map(|(key, value)| Ok([inner(key)?, inner(value)?]));
                    json!({ "$map": pairs.collect::<Result<Vec<_>>>()? })
                }
            }
        }
        Tree::Variant(name, Some(contents)) => json!({ "$variant": [name, inner(contents)?] }),
        _ => json!({ "$unit": null }),
    })
}

type Refer<'a> = dyn FnMut(&Value) -> Result<Entity, String> + 'a;

/// `refer` gives the entity for an id.
pub(crate) fn from_json(value: &Value, refer: &mut Refer<'_>) -> Result<Tree, String> {
    Ok(match value {
        Value::Null => Tree::Option(None),
        &Value::Bool(truth) => Tree::Bool(truth),
        Value::Number(number) => match number.as_i128() {
            Some(whole) => Tree::Int(whole),
            None => Tree::F64(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => Tree::Text(text.clone()),
        Value::Array(items) => {
            Tree::List(items.iter().map(|it| from_json(it, refer)).collect::<Result<_, _>>()?)
        }
        Value::Object(pairs) => match pairs.iter().next() {
            Some((mark, value)) if pairs.len() == 1 && mark.starts_with('$') => {
                marked(mark, value, refer)?
            }
            _ => {
                let pair = |(key, value): (&String, _)| {
                    from_json(value, refer).map(|value| (Tree::Text(key.clone()), value))
                };
                Tree::Map(pairs.iter().map(pair).collect::<Result<_, _>>()?)
            }
        },
    })
}

fn marked(mark: &str, value: &Value, refer: &mut Refer<'_>) -> Result<Tree, String> {
    let malformed = || format!("{} cannot hold {}", quoted(mark), quoted(&value.to_string()));
    let tree = match (mark, value) {
        ("$unit", Value::Null) => Some(Tree::Unit),
        ("$entity", id) => Some(Tree::Entity(refer(id)?)),
        ("$some", value) => Some(Tree::Option(Some(from_json(value, refer)?.into()))),
        ("$int", Value::String(text)) => {
            text.parse().map(Tree::Int).or_else(|_| text.parse().map(Tree::LargeInt)).ok()
        }
        ("$float", Value::String(text)) => text.parse().map(Tree::F64).ok(),
        ("$char", Value::String(text)) => text.parse().map(Tree::Char).ok(),
        ("$bytes", Value::String(text)) => hex::decode(text).map(Tree::Bytes).ok(),
        ("$variant", Value::Array(pair)) if let [Value::String(name), contents] = &pair[..] => {
            Some(Tree::Variant(name.clone(), Some(from_json(contents, refer)?.into())))
        }
        ("$map", Value::Array(pairs)) => {
            let pair = |pair: &Value| match pair.as_array().map(Vec::as_slice) {
                Some([key, value]) => Ok((from_json(key, refer)?, from_json(value, refer)?)),
                _ => Err(malformed()),
            };
            Some(Tree::Map(pairs.iter().map(pair).collect::<Result<_, _>>()?))
        }
        _ => None,
    };
    tree.ok_or_else(malformed)
}
