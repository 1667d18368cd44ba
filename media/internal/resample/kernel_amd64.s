#include "textflag.h"

// Adds the weights in Y8, times four periods' samples from at, to their sums.
#define WEIGH(at, a, b, c, d) \
	VFMADD231PS (at), Y8, a; \
	VFMADD231PS (at)(R8*1), Y8, b; \
	VFMADD231PS (at)(R8*2), Y8, c; \
	VFMADD231PS (at)(R9*1), Y8, d; \
	ADDQ $32, at

// Adds up each of four sums, and stores them a period apart from at.
#define STORE(at, a, b, c, d) \
	VHADDPS b, a, a; \
	VHADDPS d, c, c; \
	VHADDPS c, a, Y8; \
	VEXTRACTF128 $1, Y8, X9; \
	VADDPS X9, X8, X8; \
	VMOVSS X8, (at); \
	VEXTRACTPS $1, X8, (at)(R10*1); \
	VEXTRACTPS $2, X8, (at)(R10*2); \
	VEXTRACTPS $3, X8, (at)(R11*1)

// func convolve(dst, src *float32, in int, starts *int32, out int, weights *float32, stride int)
TEXT ·convolve(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ in+16(FP), R8
	MOVQ starts+24(FP), R12
	MOVQ out+32(FP), BX
	MOVQ weights+40(FP), SI
	SHLQ $2, R8
	LEAQ (R8)(R8*2), R9
	LEAQ (BX*4), R10
	LEAQ (R10)(R10*2), R11

phase:
	MOVLQSX (R12), AX
	SHLQ $2, AX
	ADDQ src+8(FP), AX
	LEAQ (AX)(R8*4), DX
	MOVQ stride+48(FP), CX
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3
	VXORPS Y4, Y4, Y4
	VXORPS Y5, Y5, Y5
	VXORPS Y6, Y6, Y6
	VXORPS Y7, Y7, Y7

taps:
	VMOVUPS (SI), Y8
	WEIGH(AX, Y0, Y1, Y2, Y3)
	WEIGH(DX, Y4, Y5, Y6, Y7)
	ADDQ $32, SI
	SUBQ $8, CX
	JNZ taps

	LEAQ (DI)(R10*4), DX
	STORE(DI, Y0, Y1, Y2, Y3)
	STORE(DX, Y4, Y5, Y6, Y7)
	ADDQ $4, DI
	ADDQ $4, R12
	DECQ BX
	JNZ phase
	VZEROUPPER
	RET
