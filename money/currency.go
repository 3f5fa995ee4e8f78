package money

import (
	"fmt"
	"strings"
)

// Currency is an upper-case ISO 4217 code.
type Currency string

// IDR is the Indonesian rupiah, the currency of providers that name none.
const IDR Currency = "IDR"

// exponents holds the ISO 4217 codes, with the number of decimals of each.
var exponents = func() map[Currency]int {
	codes := map[int]string{
		0: `BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF`,
		3: `BHD IQD JOD KWD LYD OMR TND`,
		2: `AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF
			CHF CNY COP CRC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL
			HTG HUF IDR ILS INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP
			MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD
			SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD UYU UZS
			VED VES WST XCD XCG YER ZAR ZMW ZWG`,
	}
	table := map[Currency]int{}
	for exponent, list := range codes {
		for code := range strings.FieldsSeq(list) {
			table[Currency(code)] = exponent
		}
	}
	return table
}()

// ParseCurrency reads a currency code in any letter case.
func ParseCurrency(code string) (Currency, error) {
	currency := Currency(strings.ToUpper(strings.TrimSpace(code)))
	if _, known := exponents[currency]; !known {
		return "", fmt.Errorf("%.20q is not an ISO 4217 currency code", code)
	}
	return currency, nil
}

// Exponent is the number of decimals in the currency's minor unit. It is 2 while the currency is not known.
func (c Currency) Exponent() int {
	if exponent, known := exponents[c]; known {
		return exponent
	}
	return 2
}
