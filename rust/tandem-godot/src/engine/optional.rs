//! Default arguments of any type.
//!
//! godot-rust allows a default only for a type that cannot be changed, because all calls share it.

use godot::meta::GodotImmutable;
use godot::meta::conv::ByValue;
use godot::meta::shape::GodotShape;
use godot::prelude::*;

/// An argument that looks to scripts just like a `T`, and that may have a default.
#[derive(Clone, Debug)]
pub struct Optional<T>(pub T);

impl<T: GodotConvert> GodotConvert for Optional<T> {
    type Via = T::Via;

    fn godot_shape() -> GodotShape {
        T::godot_shape()
    }
}

impl<T: ToGodot> ToGodot for Optional<T> {
    type Pass = ByValue;

    fn to_godot(&self) -> Self::Via {
        self.0.to_godot_owned()
    }
}

impl<T: FromGodot> FromGodot for Optional<T> {
    fn try_from_godot(via: Self::Via) -> Result<Self, ConvertError> {
        T::try_from_godot(via).map(Self)
    }
}

// SAFETY: no function that takes an `Optional` changes it or hands it to a script.
unsafe impl<T: GodotConvert> GodotImmutable for Optional<T> {}

pub fn nil() -> Optional<Variant> {
    Optional(Variant::nil())
}

pub fn null<T: GodotClass>() -> Optional<Option<Gd<T>>> {
    Optional(None)
}

/// The `Any` types take typed and untyped arguments alike.
pub fn empty_array() -> Optional<AnyArray> {
    Optional(VarArray::new().upcast_any_array())
}

pub fn empty_dictionary() -> Optional<AnyDictionary> {
    Optional(VarDictionary::new().upcast_any_dictionary())
}
