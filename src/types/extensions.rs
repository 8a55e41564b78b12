//! How a lower layer keeps a higher one's data without naming its type.

use std::any::Any;

trait Extension: Any + Send + Sync {
    fn boxed_clone(&self) -> Box<dyn Extension>;
}

impl<T: Clone + Send + Sync + 'static> Extension for T {
    fn boxed_clone(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }
}

/// At most one value of each type. There are few, so they are searched in turn.
#[derive(Default)]
pub(crate) struct Extensions(Vec<Box<dyn Extension>>);

impl Extensions {
    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.0.iter().find_map(|value| (&**value as &dyn Any).downcast_ref())
    }

    pub fn get_or_insert_with<T: Clone + Send + Sync + 'static>(
        &mut self,
        new: impl FnOnce() -> T,
    ) -> &mut T {
        if self.get::<T>().is_none() {
            self.0.push(Box::new(new()));
        }
        let found =
            self.0.iter_mut().find_map(|value| (&mut **value as &mut dyn Any).downcast_mut());
        found.expect("it was just inserted")
    }
}

impl Clone for Extensions {
    fn clone(&self) -> Self {
        Self(self.0.iter().map(|value| (**value).boxed_clone()).collect())
    }
}
