//! Space, random streams and the models.
