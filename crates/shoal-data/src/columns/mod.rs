//! The columns of a table, and how they map to components.

mod cell;
mod json;
mod layout;
mod place;
mod plan;
mod relation;

pub(crate) use self::{
    cell::{Cell, Cells, cells},
    json::{from_json, to_json},
    layout::{Field, Kind, Node},
    place::Place,
    plan::{Content, IdType, Part, Plan, Stored},
    relation::RelationCalls,
};
