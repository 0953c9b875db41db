/* What a Rust panic needs in order to unwind. Godot's web templates are built without C++
 * exceptions, so they have none of it. */

#include <unwind.h>

__asm__(".hidden __cpp_exception\n"
	".globl __cpp_exception\n"
	".tagtype __cpp_exception i32\n"
	"__cpp_exception:\n");

_Unwind_Reason_Code _Unwind_RaiseException(struct _Unwind_Exception *exception) {
	__builtin_wasm_throw(0, exception);
}

void _Unwind_DeleteException(struct _Unwind_Exception *exception) {
	if (exception->exception_cleanup) {
		exception->exception_cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, exception);
	}
}
