#include "textflag.h"

// func vfork(flags, pidAddress uintptr) int
TEXT ·vfork(SB),NOSPLIT|NOFRAME,$0-24
	MOVQ	flags+0(FP), DI
	ORQ	$0x4100, DI // CLONE_VM | CLONE_VFORK
	MOVQ	$0, SI
	MOVQ	pidAddress+8(FP), DX
	MOVQ	$56, AX // SYS_CLONE
	POPQ	R12 // the child's calls overwrite the return address
	SYSCALL
	PUSHQ	R12
	MOVQ	AX, ret+16(FP)
	RET
