package escape

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/custody/custody/transports/userfile"
)

// LaTeX makes text print as it reads, under pdfTeX with no package loaded. A
// character that neither TeX's own fonts nor the document provide prints as [U+8868].
func LaTeX(text string) string {
	var out strings.Builder
	runes := []rune(norm.NFC.String(userfile.Visible(text, "")))
	for i, r := range runes {
		if r == '-' && i > 0 && runes[i-1] == '-' {
			out.WriteString("{}") // or the two would make a dash
		}
		command, known := latexCharacter(r)
		if !known {
			command = fmt.Sprintf(ifProvided, r)
		}
		out.WriteString(command)
	}
	return out.String()
}

// ifProvided sets a character as it is under XeTeX and LuaTeX, or where a package has declared it.
const ifProvided = `\ifnum0\ifdefined\Umathchar1\fi\ifcsname u8:\detokenize{%[1]c}\endcsname1\fi>0 %[1]c\else{[U+%04[1]X]}\fi{}`

// onlyInT1 are the characters that LaTeX declares, and yet refuses in its default encoding.
const onlyInT1 = "«»‹›‚„ÐðÞþĐđŊŋĄąĘęĮįŲųǪǫ˛"

func latexCharacter(r rune) (command string, known bool) {
	switch {
	case latexText[r] != "":
		return latexText[r], true
	case latexMath[r] != "":
		return `\ensuremath{` + latexMath[r] + `}`, true
	case r <= unicode.MaxASCII:
		return string(r), true
	case strings.ContainsRune(onlyInT1, r):
		return `{\ifdefined\Umathchar\else\fontencoding{T1}\selectfont\fi ` + string(r) + `}`, true
	case unicode.IsSpace(r):
		return `\,`, true
	}
	return latexAccented(r)
}

// latexAccented builds a letter from its base and accents.
func latexAccented(r rune) (command string, known bool) {
	parts := []rune(norm.NFD.String(string(r)))
	if parts[0] > unicode.MaxASCII || !unicode.IsLetter(parts[0]) {
		return "", false
	}
	command = string(parts[0])
	for _, mark := range parts[1:] {
		accent := latexAccents[mark]
		if accent == "" {
			return "", false
		}
		if command == "i" && mark < firstMarkBelow {
			command = `\i`
		}
		command = `\` + accent + "{" + command + "}"
	}
	return command, true
}

// firstMarkBelow is the first of latexAccents to stand beneath its letter, so that an i keeps its dot.
const firstMarkBelow = 0x323

var latexAccents = map[rune]string{
	0x300: "`", 0x301: "'", 0x302: "^", 0x303: "~", 0x304: "=", 0x306: "u", 0x307: ".",
	0x308: `"`, 0x30A: "r", 0x30B: "H", 0x30C: "v", 0x323: "d", 0x327: "c", 0x331: "b",
}

var latexText = map[rune]string{
	'\\': `\textbackslash{}`, '{': `\{`, '}': `\}`, '$': `\$`, '&': `\&`, '#': `\#`, '%': `\%`, '_': `\_`,
	'^': `\textasciicircum{}`, '~': `\textasciitilde{}`, '<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`,
	'`': `\textasciigrave{}`,

	'\u00a0': `~`, '‐': `{-}`, '‑': `\mbox{-}`, '–': `\textendash{}`, '—': `\textemdash{}`, '…': `\dots{}`,
	'‘': `\textquoteleft{}`, '’': `\textquoteright{}`, '“': `\textquotedblleft{}`, '”': `\textquotedblright{}`,
	'¡': `\textexclamdown{}`, '¿': `\textquestiondown{}`, '§': `\S{}`, '¶': `\P{}`, '©': `\textcopyright{}`,
	'®': `\textregistered{}`, '™': `\texttrademark{}`, '£': `\pounds{}`, '€': `\texteuro{}`, '¥': `\textyen{}`, '‰': `\textperthousand{}`,
	'ß': `\ss{}`, 'æ': `\ae{}`, 'Æ': `\AE{}`, 'œ': `\oe{}`, 'Œ': `\OE{}`, 'ø': `\o{}`, 'Ø': `\O{}`, 'ł': `\l{}`, 'Ł': `\L{}`, 'ı': `\i{}`,
}

var latexMath = map[rune]string{
	'≥': `\geq`, '≤': `\leq`, '≠': `\neq`, '≈': `\approx`, '≃': `\simeq`, '≅': `\cong`, '∼': `\sim`, '≡': `\equiv`, '≪': `\ll`, '≫': `\gg`,
	'⩾': `\geq`, '⩽': `\leq`, '∝': `\propto`, '±': `\pm`, '∓': `\mp`, '−': `-`, '×': `\times`, '÷': `\div`, '·': `\cdot`, '⋅': `\cdot`,
	'•': `\bullet`, '∗': `\ast`, '∘': `\circ`, '°': `{}^\circ`, '′': `{}'`, '″': `{}''`, '†': `\dagger`, '‡': `\ddagger`,
	'√': `\surd`, '∞': `\infty`, '∑': `\sum`, '∏': `\prod`, '∫': `\int`, '∂': `\partial`, '∇': `\nabla`, '∆': `\Delta`, 'ℓ': `\ell`,
	'∈': `\in`, '∉': `\notin`, '⊂': `\subset`, '⊆': `\subseteq`, '⊃': `\supset`, '⊇': `\supseteq`, '∪': `\cup`, '∩': `\cap`, '∅': `\emptyset`,
	'∀': `\forall`, '∃': `\exists`, '¬': `\neg`, '∧': `\wedge`, '∨': `\vee`, '⊕': `\oplus`, '⊗': `\otimes`, '⊤': `\top`, '⊥': `\bot`,
	'→': `\rightarrow`, '←': `\leftarrow`, '↔': `\leftrightarrow`, '↑': `\uparrow`, '↓': `\downarrow`,
	'⇒': `\Rightarrow`, '⇐': `\Leftarrow`, '⇔': `\Leftrightarrow`, '↦': `\mapsto`, '⟨': `\langle`, '⟩': `\rangle`,
	'⌊': `\lfloor`, '⌋': `\rfloor`, '⌈': `\lceil`, '⌉': `\rceil`, '‖': `\|`, '✓': `\surd`, '✗': `\times`,
	'½': `\frac12`, '⅓': `\frac13`, '⅔': `\frac23`, '¼': `\frac14`, '¾': `\frac34`,

	'⁰': `{}^0`, '¹': `{}^1`, '²': `{}^2`, '³': `{}^3`, '⁴': `{}^4`, '⁵': `{}^5`, '⁶': `{}^6`, '⁷': `{}^7`, '⁸': `{}^8`, '⁹': `{}^9`,
	'₀': `{}_0`, '₁': `{}_1`, '₂': `{}_2`, '₃': `{}_3`, '₄': `{}_4`, '₅': `{}_5`, '₆': `{}_6`, '₇': `{}_7`, '₈': `{}_8`, '₉': `{}_9`,
	'⁻': `{}^-`, '⁺': `{}^+`, 'ⁿ': `{}^n`,

	'α': `\alpha`, 'β': `\beta`, 'γ': `\gamma`, 'δ': `\delta`, 'ε': `\varepsilon`, 'ϵ': `\epsilon`, 'ζ': `\zeta`, 'η': `\eta`, 'θ': `\theta`,
	'ι': `\iota`, 'κ': `\kappa`, 'λ': `\lambda`, 'μ': `\mu`, 'µ': `\mu`, 'ν': `\nu`, 'ξ': `\xi`, 'ο': `o`, 'π': `\pi`, 'ρ': `\rho`,
	'σ': `\sigma`, 'ς': `\varsigma`, 'τ': `\tau`, 'υ': `\upsilon`, 'φ': `\varphi`, 'ϕ': `\phi`, 'χ': `\chi`, 'ψ': `\psi`, 'ω': `\omega`,
	'Γ': `\Gamma`, 'Δ': `\Delta`, 'Θ': `\Theta`, 'Λ': `\Lambda`, 'Ξ': `\Xi`, 'Π': `\Pi`, 'Σ': `\Sigma`, 'Υ': `\Upsilon`,
	'Φ': `\Phi`, 'Ψ': `\Psi`, 'Ω': `\Omega`,
}
