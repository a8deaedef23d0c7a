code: office
name: Office
country: DE
closed:
- '2027-12-24'
open: []
