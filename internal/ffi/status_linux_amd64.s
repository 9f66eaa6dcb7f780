//go:build !weft_nocuda

#include "textflag.h"

GLOBL ·jumpAddress(SB), NOPTR|RODATA, $8
DATA ·jumpAddress(SB)/8, $jump<>(SB)

// ARGUMENT loads the next one, if AX says that any is left.
#define ARGUMENT(offset, to) DECQ AX; JMI loaded; MOVQ offset(R11), to

// jump is called as a C function, with the address of a quickFrame. It
// goes on to the real function, which returns straight to the runtime.
TEXT jump<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ 0(DI), R10
	MOVQ 8(DI), R11
	MOVQ 16(DI), AX
	ARGUMENT(0, DI)
	ARGUMENT(8, SI)
	ARGUMENT(16, DX)
	ARGUMENT(24, CX)
	ARGUMENT(32, R8)
	ARGUMENT(40, R9)

loaded:
	XORL AX, AX
	JMP  R10
