# Exits with 0, on amd64.
	.globl _start
_start:
	mov $60, %eax
	xor %edi, %edi
	syscall
