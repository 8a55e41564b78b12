//! What the derives implement takes `unsafe` to implement by hand.

use shoal_ecs::{__derive, prelude::*};

impl __derive::SealedReadOnly for &mut Mine {}

impl __derive::SealedData for Mine {}

struct Mine;

impl __derive::BundleParts<()> for Mine {
    type Parts = (String,);

    fn list(_: usize, fields: &mut __derive::Fields) {
        fields.push::<String>(0);
    }

    fn into_parts(self) -> (String,) {
        (String::new(),)
    }

    fn from_parts(_: (String,)) -> Self {
        Self
    }
}

impl __derive::ParamParts<()> for Mine {
    type State = ();
    type Parts<'w> = EntityIds<'w>;
    type Whole<'w> = Self;

    fn from_parts<'w>(_: EntityIds<'w>) -> Self::Whole<'w> {
        Self
    }
}

fn main() {}
