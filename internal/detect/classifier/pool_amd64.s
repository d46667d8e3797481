//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// ROW leaves the address of the row of the token at SI in r, and moves on.
#define ROW(r) \
	MOVWQZX (SI), r; \
	IMULQ   $const_rowBytes, r; \
	ADDQ    DX, r; \
	ADDQ    $2, SI

// RAISE lifts the 16 filters from at on to their sums over the rows R8, R9 and R10.
#define RAISE(at, best) \
	MOVOU  at(R8), X4; \
	MOVOU  (at+const_filters)(R9), X5; \
	MOVOU  (at+2*const_filters)(R10), X6; \
	PADDB  X5, X4; \
	PADDB  X6, X4; \
	PMAXUB X4, best

// STORE writes by how much those filters are above their rest.
#define STORE(at, best) \
	MOVOU at(BX), X4; \
	PSUBB X4, best; \
	MOVOU best, at(DI)

// func poolSSE2(f, rest *features, rows *byte, tokens []Token)
TEXT ·poolSSE2(SB), NOSPLIT, $0-48
	MOVQ  f+0(FP), DI
	MOVQ  rest+8(FP), BX
	MOVQ  rows+16(FP), DX
	MOVQ  tokens_base+24(FP), SI
	MOVQ  tokens_len+32(FP), CX
	MOVOU 0(BX), X0
	MOVOU 16(BX), X1
	MOVOU 32(BX), X2
	MOVOU 48(BX), X3
	SUBQ  $const_leadIn, CX
	JLE   done
	ROW(R9)
	ROW(R10)

next:
	MOVQ R9, R8
	MOVQ R10, R9
	ROW(R10)
	RAISE(0, X0)
	RAISE(16, X1)
	RAISE(32, X2)
	RAISE(48, X3)
	DECQ CX
	JNZ  next

done:
	STORE(0, X0)
	STORE(16, X1)
	STORE(32, X2)
	STORE(48, X3)
	RET
