class_name WorldDistrictAI
extends WorldDistrict
## The same grid on the AI, where it moves the avatars between its cells.
