"""Records passed by reference.

Numba passes a NamedTuple by copying seven words for each array in it, which makes a large record slow
to pass and slower to compile. A reference is one word, and reads a field only when it is used. A field
read inside a loop is read again on every turn, so bind arrays to local names before a hot loop.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model


class Reference(types.Type):
    """The Numba type of a pointer to a NamedTuple."""

    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"Reference({record.instance_class.__module__}.{record})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        # Spelled out, the record's type would make symbols that are thousands of characters long.
        return f"Reference_{self.record.instance_class.__name__}", ()


register_model(Reference)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:  # type: ignore[override]
        record = reference.record
        return record[record.fields.index(name)] if name in record.fields else None


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    typed = builder.bitcast(pointer, context.get_value_type(reference.record).as_pointer())
    place = reference.record.fields.index(name)
    value = builder.load(cgutils.gep_inbounds(builder, typed, 0, place))
    return impl_ret_borrowed(context, builder, reference.record[place], value)


@intrinsic
def _refer(typing_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), cgutils.voidptr_t)

    return Reference(record)(record), generate


@intrinsic
def _store(typing_context: Any, record: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[0], builder.inttoptr(arguments[1], arguments[0].type.as_pointer()))
        return context.get_dummy_value()

    return types.none(record, types.int64), generate


# refer(record) is a reference that lasts until the calling kernel returns.
refer: Any = _refer
# store(record, address) copies a record to memory that outlasts the call.
store: Any = _store
