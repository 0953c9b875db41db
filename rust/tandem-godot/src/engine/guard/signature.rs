//! Checks arguments against what a method declares, and makes the result of a refused call.
//!
//! Left to itself, godot-rust answers a wrong argument with an error code that the engine calls a
//! bug, or leaves the result uninitialised, or panics.

use std::ops::RangeInclusive;
use std::ptr::{from_mut, from_ref, null};

use godot::global::Error;
use godot::prelude::*;
use godot::sys;

use super::containers::Container;
use super::{engine, text};

type Type = sys::GDExtensionVariantType;

const NIL: Type = sys::GDEXTENSION_VARIANT_TYPE_NIL;
const INT: Type = sys::GDEXTENSION_VARIANT_TYPE_INT;
const FLOAT: Type = sys::GDEXTENSION_VARIANT_TYPE_FLOAT;
const OBJECT: Type = sys::GDEXTENSION_VARIANT_TYPE_OBJECT;
pub const TRANSFER_MODES: RangeInclusive<i64> = 0..=2;

pub enum Mistake {
    Thread,
    /// A wrong type or number of arguments, which the engine reports as for its own methods.
    Call(sys::GDExtensionCallError),
    /// What is wrong with an argument of the right type.
    Value(String),
}

struct Parameter {
    name: String,
    /// `NIL` takes anything.
    kind: Type,
    /// For an enum, or an integer of under 64 bits.
    range: Option<RangeInclusive<i64>>,
    /// For an object.
    class: String,
    container: Option<Container>,
}

pub struct Signature {
    parameters: Vec<Parameter>,
    required: usize,
    result: Type,
    returns_error: bool,
}

fn range_of(metadata: sys::GDExtensionClassMethodArgumentMetadata) -> Option<RangeInclusive<i64>> {
    Some(match metadata {
        sys::GDEXTENSION_METHOD_ARGUMENT_METADATA_INT_IS_INT8 => i8::MIN.into()..=i8::MAX.into(),
        sys::GDEXTENSION_METHOD_ARGUMENT_METADATA_INT_IS_INT16 => i16::MIN.into()..=i16::MAX.into(),
        sys::GDEXTENSION_METHOD_ARGUMENT_METADATA_INT_IS_INT32 => i32::MIN.into()..=i32::MAX.into(),
        sys::GDEXTENSION_METHOD_ARGUMENT_METADATA_INT_IS_UINT8 => 0..=u8::MAX.into(),
        sys::GDEXTENSION_METHOD_ARGUMENT_METADATA_INT_IS_UINT16 => 0..=u16::MAX.into(),
        sys::GDEXTENSION_METHOD_ARGUMENT_METADATA_INT_IS_UINT32 => 0..=u32::MAX.into(),
        _ => return None,
    })
}

fn call_error(error: sys::GDExtensionCallErrorType, argument: usize, expected: i32) -> Mistake {
    Mistake::Call(sys::GDExtensionCallError { error, argument: argument as i32, expected })
}

/// Puts a value of the type `kind` into a nil Variant.
unsafe fn wrap(kind: Type, value: sys::GDExtensionConstTypePtr, out: sys::GDExtensionVariantPtr) {
    let wrap = (engine().get_variant_from_type_constructor)(kind).expect("it is not NIL");
    wrap(out.cast(), value.cast_mut());
}

unsafe fn unwrap(kind: Type, value: sys::GDExtensionConstVariantPtr, out: sys::GDExtensionTypePtr) {
    let unwrap = (engine().get_variant_to_type_constructor)(kind).expect("it is not NIL");
    unwrap(out.cast(), value.cast_mut());
}

/// Typed GDScript passes the bare address of an object, also of a freed one, to any method. Its id
/// can only be read from there, which godot-rust is about to do anyway.
#[inline]
pub unsafe fn is_freed(argument: sys::GDExtensionConstTypePtr) -> bool {
    argument.cast::<sys::GDExtensionObjectPtr>().as_ref().is_some_and(|&object| {
        let engine = engine();
        !object.is_null()
            && (engine.object_get_instance_from_id)((engine.object_get_instance_id)(object))
                != object
    })
}

/// Calls `then` with the `count` arguments, or with a new list if any has a copy to stand in for it.
unsafe fn with_copies<P: Copy>(
    arguments: *const P,
    count: usize,
    copies: &[(usize, Variant)],
    address: impl Fn(&Variant) -> P,
    then: impl FnOnce(*const P),
) {
    if copies.is_empty() {
        return then(arguments);
    }
    let mut arguments = std::slice::from_raw_parts(arguments, count).to_vec();
    for (index, copy) in copies {
        arguments[*index] = address(copy);
    }
    then(arguments.as_ptr());
}

impl Parameter {
    fn adapt(&self, value: &Variant) -> Result<Option<Variant>, Mistake> {
        let adapted = self.container.map_or(Ok(None), |container| container.adapt(value));
        adapted.map_err(|need| Mistake::Value(format!("{} {need}", self.name)))
    }

    fn check_number(&self, number: i64) -> Result<(), Mistake> {
        match &self.range {
            Some(range) if !range.contains(&number) => {
                let (name, low, high) = (&self.name, range.start(), range.end());
                Err(Mistake::Value(format!("{name} must be from {low} to {high}, not {number}")))
            }
            _ => Ok(()),
        }
    }

    fn takes_class_of(&self, object: &Variant) -> bool {
        object.try_to::<Gd<Object>>().is_ok_and(|object| object.is_class(self.class.as_str()))
    }

    fn freed(&self) -> Mistake {
        Mistake::Value(format!("{} has been freed", self.name))
    }
}

impl Signature {
    pub unsafe fn of(method: &sys::GDExtensionClassMethodInfo) -> Self {
        let parameters: Vec<_> = (0..method.argument_count as usize)
            .map(|index| {
                let info = &*method.arguments_info.add(index);
                let class = text(info.class_name);
                let range = match class.as_str() {
                    "MultiplayerPeer.TransferMode" => Some(TRANSFER_MODES),
                    _ => range_of(*method.arguments_metadata.add(index)),
                };
                Parameter {
                    name: text(info.name),
                    kind: info.type_,
                    range,
                    class,
                    container: Container::of(info),
                }
            })
            .collect();
        let result =
            if method.has_return_value == 0 { None } else { method.return_value_info.as_ref() };
        Self {
            required: parameters.len() - method.default_argument_count as usize,
            parameters,
            result: result.map_or(NIL, |result| result.type_),
            returns_error: result.is_some_and(|result| {
                result.type_ == INT && text(result.class_name).ends_with("Error")
            }),
        }
    }

    /// Calls `then` with the arguments, in which a container may have been swapped for a copy.
    pub unsafe fn check_variants(
        &self,
        arguments: *const sys::GDExtensionConstVariantPtr,
        count: usize,
        then: impl FnOnce(*const sys::GDExtensionConstVariantPtr),
    ) -> Result<(), Mistake> {
        let (least, most) = (self.required, self.parameters.len());
        if count < least {
            return Err(call_error(sys::GDEXTENSION_CALL_ERROR_TOO_FEW_ARGUMENTS, 0, least as i32));
        }
        if count > most {
            return Err(call_error(sys::GDEXTENSION_CALL_ERROR_TOO_MANY_ARGUMENTS, 0, most as i32));
        }
        let mut copies = Vec::new();
        for (index, parameter) in self.parameters[..count].iter().enumerate() {
            let (argument, expected) = (*arguments.add(index), parameter.kind);
            let kind = (engine().variant_get_type)(argument);
            let invalid = sys::GDEXTENSION_CALL_ERROR_INVALID_ARGUMENT;
            if kind != expected
                && expected != NIL
                && (engine().variant_can_convert_strict)(kind, expected) == 0
            {
                return Err(call_error(invalid, index, expected));
            }
            if parameter.range.is_some() && (kind == INT || kind == FLOAT) {
                let mut number = 0i64;
                unwrap(INT, argument, from_mut(&mut number).cast());
                parameter.check_number(number)?;
            } else if kind == OBJECT {
                let id = (engine().variant_get_object_instance_id)(argument);
                if id != 0 && (engine().object_get_instance_from_id)(id).is_null() {
                    return Err(parameter.freed());
                }
                if id != 0 && expected == OBJECT && !parameter.takes_class_of(&*argument.cast()) {
                    return Err(call_error(invalid, index, expected));
                }
            } else if let Some(copy) = parameter.adapt(&*argument.cast())? {
                copies.push((index, copy));
            }
        }
        with_copies(arguments, count, &copies, |copy| from_ref(copy).cast(), then);
        Ok(())
    }

    /// Like `check_variants`, for arguments of the declared types.
    pub unsafe fn check_values(
        &self,
        arguments: *const sys::GDExtensionConstTypePtr,
        then: impl FnOnce(*const sys::GDExtensionConstTypePtr),
    ) -> Result<(), Mistake> {
        let mut copies = Vec::new();
        for (index, parameter) in self.parameters.iter().enumerate() {
            let argument = *arguments.add(index);
            if parameter.kind == INT {
                parameter.check_number(*argument.cast())?;
            } else if parameter.kind == OBJECT && is_freed(argument) {
                return Err(parameter.freed());
            } else if parameter.container.is_some() {
                let mut value = Variant::nil();
                wrap(parameter.kind, argument, from_mut(&mut value).cast());
                copies.extend(parameter.adapt(&value)?.map(|copy| (index, copy)));
            }
        }
        let inside = |copy: &Variant| {
            let get = (engine().variant_get_ptr_internal_getter)(copy.get_type().ord() as _);
            get.map_or(null(), |get| get(from_ref(copy).cast_mut().cast()).cast_const().cast())
        };
        with_copies(arguments, self.parameters.len(), &copies, inside, then);
        Ok(())
    }

    /// Puts `error`, or else the empty value of the result's type, into a nil Variant.
    pub unsafe fn fail_as_variant(&self, error: Error, result: sys::GDExtensionVariantPtr) {
        if self.returns_error {
            wrap(INT, from_ref(&i64::from(error.ord())).cast(), result);
        } else if self.result != OBJECT {
            let mut unused = sys::default_call_error();
            (engine().variant_construct)(self.result, result.cast(), null(), 0, &mut unused);
        }
    }

    /// The same for a result of the declared type. The engine has made it empty if it owns memory.
    pub unsafe fn fail_as_value(&self, error: Error, result: sys::GDExtensionTypePtr) {
        let is_plain = (NIL + 1..=sys::GDEXTENSION_VARIANT_TYPE_COLOR).contains(&self.result)
            && self.result != sys::GDEXTENSION_VARIANT_TYPE_STRING;
        if is_plain && !result.is_null() {
            let mut value = Variant::nil();
            self.fail_as_variant(error, from_mut(&mut value).cast());
            unwrap(self.result, from_ref(&value).cast(), result);
        }
    }
}
